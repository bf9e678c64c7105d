"""Tensor product representations: the basics, and Haley and Smolensky's codec for trees.

A sequence is each word bound to the role of its position:

>>> words = Fillers.random(["dogs", "cats", "chase"], dim=50)
>>> roles = position_roles(3, dim=25)
>>> sentence = bind(words.vectors(["cats", "chase", "dogs"]), roles)
>>> words.nearest(unbind(sentence, roles))
[['cats'], ['chase'], ['dogs']]
"""

from treevec.codecs.tpr.binding import bind, position_roles, unbind
from treevec.codecs.tpr.codec import TPRCodec
from treevec.codecs.tpr.fillers import Fillers

__all__ = ["Fillers", "TPRCodec", "bind", "position_roles", "unbind"]
