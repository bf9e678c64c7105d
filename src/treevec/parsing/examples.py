"""The decisions that lead to a treebank's trees, laid out so that a batch trains all at once.

Parsing right to left, every node is shifted exactly once, onto the node that follows its sub-tree
in preorder. A phrase starts at each first child and ends at each last one. So a table with a row
for each node holds every decision.
"""

import numpy as np
from numpy.typing import NDArray

from treevec.parsing.states import ParseState, Vector
from treevec.parsing.tags import LOOK_BACK, TagDatabase, look_back
from treevec.parsing.treebank import Example
from treevec.tree import Tree, extents, from_layout, links

Table = NDArray[np.void]

# Other nodes are given by their distance in the table, so that tables join as they are; 0 is none.
NODE = np.dtype(
    [
        ("symbol", np.int32),
        ("vector", np.int32),
        ("look_back", np.int32, LOOK_BACK),
        ("to_below", np.int32),
        ("stack_depth", np.int32),
        ("to_parent", np.int32),
        ("to_left_sibling", np.int32),
        ("child_index", np.int32),
        ("is_word", np.bool_),
        ("is_last", np.bool_),
        ("first_word", np.int32),
        ("last_word", np.int32),
    ]
)


def table_of(skeleton: Tree, database: TagDatabase) -> Table:
    """A row for each node in preorder. The vectors' numbers are left at 0."""
    labels, arities = skeleton.preorder()
    count, ends = len(labels), extents(arities)
    numbers = database.tag_numbers, database.phrase_numbers
    table = np.zeros(count, NODE)
    table["symbol"] = [numbers[a > 0][label] for label, a in zip(labels, arities, strict=True)]
    table["is_word"] = is_word = np.array(arities) == 0
    table["look_back"] = look_back(table["symbol"][is_word])[is_word.cumsum() - is_word]

    depths, left_siblings = [0] * count + [-1], [0] * count
    parents, indices = np.array(list(links(arities))).T
    table["is_last"] = is_last = np.take(ends, parents) == ends
    for node in reversed(range(count)):
        depths[node] = depths[ends[node]] + 1
        if node and not is_last[node]:
            left_siblings[ends[node]] = node - ends[node]
    nodes = np.arange(count)
    table["to_below"] = np.where(np.less(ends, count), ends - nodes, 0)
    table["stack_depth"], table["to_left_sibling"] = depths[:count], left_siblings
    table["to_parent"][1:], table["child_index"] = (parents - nodes)[1:], indices
    words_before = np.concatenate([[0], is_word.cumsum()])
    table["first_word"], table["last_word"] = words_before[:-1], words_before[ends] - 1
    return table


def phrase_vectors(
    examples: list[Example], tables: list[Table], state: ParseState | None
) -> Vector:
    """The vector of each distinct phrase, whose row is noted in the tables. Row 0 is for words."""
    if state is None:
        return np.zeros((1, 0), np.float32)
    numbers: dict[Tree, int] = {}
    for (skeleton, _), table in zip(examples, tables, strict=True):
        labels, arities = skeleton.preorder()
        spans = ((node, end) for node, end in enumerate(extents(arities)) if arities[node])
        phrases = (from_layout(labels[node:end], arities[node:end]) for node, end in spans)
        own = [numbers.setdefault(phrase, len(numbers) + 1) for phrase in phrases]
        table["vector"][~table["is_word"]] = own
    return np.pad(state.codec.encode(numbers, lossy=True, threads=1), [(1, 0), (0, 0)])
