"""Learning to write trees from pairs of a text, or a tree, and the tree that it should give.

`transducer` is the public face, and `training` the order of work. From the pairs alone come
`copying` (how labels are made of words), `induction` of a `grammar` (which trees are well formed),
an `alignment`, and more pairs by `recombination`. A `derivation` is a tree as the actions that the
`network` scores. To predict, `search` finds candidates, with `beam` search among others, and
`confidence` judges the best against training's `experience`. `model` holds these together.
`table`, `columns` and `pairs` read files.
"""

from treevec.errors import needs_extra
from treevec.learning.prediction import Prediction

with needs_extra("torch"):
    from treevec.learning.transducer import Transducer

__all__ = ["Prediction", "Transducer"]
