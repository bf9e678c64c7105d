"""The sources and trees that a user passes, checked against the transducer's limits."""

from collections.abc import Callable, Iterable

from treevec.errors import ItemError, TreevecError, quoted
from treevec.networks.words import Words
from treevec.tree import Tree, each_tree

Source = str | Tree | list[str] | tuple[str, ...]
"""Raw text, a sentence's words, or a tree."""

Pair = tuple[Words, Tree]

MOST_WORDS = 1000
MOST_WORD_LENGTH = 10_000
MOST_NODES = 2000
"""Time and memory grow with a source's length times itself, and times its tree's size."""


def checked_sources(
    sources: Iterable[Source],
    are_trees: bool | None = None,
    split: Callable[[str], Words] = Words.split,
) -> list[Words]:
    """The sources as words. All must be of one kind: by default, that of the first."""
    if isinstance(sources, str | bytes | Tree) or not isinstance(sources, Iterable):
        raise TreevecError(
            f"expected a list of sentences or trees, not one {type(sources).__name__}: "
            "put it in a list"
        )
    found = [_words(index, source, split) for index, source in enumerate(sources)]
    for index, source in enumerate(found):
        if source.is_tree != (found[0].is_tree if are_trees is None else are_trees):
            kinds = ("a tree", "sentences") if source.is_tree else ("a sentence", "trees")
            problem = "it is {}, but this transducer reads {}: give sources of one kind"
            raise ItemError("source", index, problem.format(*kinds))
    return found


def checked_pairs(
    sources: Iterable[Source], trees: Iterable[Tree], are_trees: bool | None = None
) -> list[Pair]:
    """Each source with its tree. There must be at least one."""
    given, wanted = checked_sources(sources, are_trees), list(each_tree(trees))
    if not given or len(given) != len(wanted):
        raise TreevecError(
            f"got {len(given)} sources and {len(wanted)} trees: "
            "give one tree for each source, and at least one pair"
        )
    for index, tree in enumerate(wanted):
        if tree.size > MOST_NODES:
            problem = f"it has {tree.size:,} nodes, and the most is {MOST_NODES:,}: split the pair"
            raise ItemError("tree", index, problem)
    return list(zip(given, wanted, strict=True))


def _words(index: int, source: object, split: Callable[[str], Words]) -> Words:
    if isinstance(source, Tree):
        words = Words.of_tree(source)
    elif isinstance(source, str):
        words = split(source)
    elif isinstance(source, list | tuple) and all(isinstance(word, str) for word in source):
        words = Words.given(source)
    else:
        problem = f"expected a str, a list of str or a treevec.Tree, not {type(source).__name__}"
        raise ItemError("source", index, f"{problem}: convert it first")
    if not words:
        raise ItemError("source", index, "it has no words: leave it out")
    if len(words) > MOST_WORDS:
        problem = f"it has {len(words):,} words or nodes, and the most is {MOST_WORDS:,}: split it"
        raise ItemError("source", index, problem)
    if len(longest := max(words.words, key=len)) > MOST_WORD_LENGTH:
        problem = f"its word {quoted(longest, 20)} has {len(longest):,} characters"
        raise ItemError("source", index, f"{problem}, and the most is {MOST_WORD_LENGTH:,}: cut it")
    return words
