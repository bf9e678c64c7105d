"""The compact codec: whole trees, exactly, from a few hundred dimensions.

A tree becomes a tree of symbols, and each symbol adds one outer product to the vector.
docs/how-it-works.md has the method and its terms. Each part below imports only
from those under it, and each folder's docstring lists its modules and says what may be changed.

    codec       `CompactCodec`, with all its methods
    capacity/   Whether trees fit a width: checks, diagnoses and dim="auto"
    fitting/    From a corpus to a model
    decoding/   From vectors to `Decoded` trees; candidates; trees in parts
    state/      What a fitted codec holds, in memory and in its file
    cores/      The hot loops: in C++, on a GPU, and in NumPy
    priors/     What the decoder expects, from the counts of `fit`
    encoding/   What a vector means. Every stored vector's bits depend on it
"""

from treevec.codecs.compact.codec import CompactCodec
from treevec.codecs.compact.decoding.results import DecodedBatch
from treevec.codecs.compact.encoding.algebra import compose, slots_of
from treevec.codecs.compact.encoding.alphabet import FIRST_LABEL, MARKER, Alphabet
from treevec.codecs.compact.encoding.geometry import NEGLIGIBLE, Geometry
from treevec.codecs.compact.encoding.slots import FAN, NAME

__all__ = ["FAN", "FIRST_LABEL", "MARKER", "NAME", "NEGLIGIBLE", "Alphabet", "CompactCodec"]
__all__ += ["DecodedBatch", "Geometry", "compose", "slots_of"]
