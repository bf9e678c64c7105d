"""All the priors of one codec, in the form that a core takes them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

from treevec.codecs.compact.encoding.alphabet import Alphabet
from treevec.codecs.compact.encoding.geometry import Floats
from treevec.codecs.compact.priors.contexts import ContextPriors
from treevec.codecs.compact.priors.counts import Counts
from treevec.codecs.compact.priors.histories import Histories
from treevec.codecs.compact.priors.shortlists import Lists, likeliest


@dataclass(frozen=True)
class DecoderPriors:
    """Each table is worked out when it is first needed: most vectors need no histories."""

    alphabet: Alphabet
    counts: Counts
    fillers: Floats
    for_parts: bool = False
    """Whether the vectors are the parts of split trees, in place of whole trees."""
    _layouts: dict[Any, dict[str, Any]] = field(default_factory=dict, init=False)

    def laid_out(
        self, lay_out: Callable[[Self, int], dict[str, Any]], lanes: int
    ) -> dict[str, Any]:
        """`lay_out(self, lanes)`, remembered. Codecs that differ only in width can share it."""
        if (key := (lay_out, lanes)) not in self._layouts:
            self._layouts[key] = lay_out(self, lanes)
        return self._layouts[key]

    @cached_property
    def plain(self) -> ContextPriors:
        """A symbol's probability given its parent and its slot."""
        return ContextPriors(self.alphabet, self.counts.edges, self.for_parts)

    @cached_property
    def lists(self) -> Lists:
        """The likeliest symbols of each of those contexts."""
        return likeliest(self.plain)

    @cached_property
    def histories(self) -> Histories:
        """A symbol's probability given its left sibling and its grandparent too."""
        return Histories(self.alphabet, self.plain, self.lists, self.counts)
