"""A tree that is too large for one vector, as several.

Its tree of symbols is cut into pieces, each with a HOLE where another was cut from it. Taken in
preorder, each piece fills the first hole still open. A part is a bundle of consecutive pieces, and
the last piece is a checksum of the tree. A symbol whose slots are too many for any part is
QUOTEd: its name is spelled out, and all its slots count as holes.
"""

from collections.abc import Iterator
from hashlib import blake2b
from heapq import heappop, heappush

import numpy as np
from numpy.typing import ArrayLike

from treevec._plumbing.hashing import utf8
from treevec._plumbing.parallel import stop_if_abandoned
from treevec.codecs.base import Decoded
from treevec.codecs.compact.cores import interface
from treevec.codecs.compact.cores.interface import Answers, SymbolTrees, Vectors
from treevec.codecs.compact.decoding.pipeline import checked_effort, decode_rows
from treevec.codecs.compact.decoding.results import DecodedBatch
from treevec.codecs.compact.encoding import alphabet as reserved
from treevec.codecs.compact.encoding.alphabet import ARITIES, FIRST_LABEL, Alphabet
from treevec.codecs.compact.encoding.separation import least_checkable_share
from treevec.codecs.compact.encoding.slots import FAN
from treevec.codecs.compact.state.model import Lineage, Model
from treevec.codecs.rows import as_rows
from treevec.errors import TreevecError
from treevec.tree import Tree, extents

PART_CROWDING = 0.075
"""The most crowding of a part, for each dimension. More gives fewer parts, but they decode more
slowly, and more often must be cut again. Chosen with `benchmarks/capacity.py`."""

LEAST_WEIGHT = 1e-3
CHECKSUM_BYTES, QUOTED_BYTES = 6, 4
CHECKSUM = -1  # stands for the checksum among the sub-trees that wait for a part
TRIAL = interface.AS_ENCODED._replace(effort=0.2)


def split(model: Model, tree: Tree) -> Vectors:
    """At least two parts, each of which has been seen to decode as exact."""
    cutter, reader = _Cutter(model, tree), model.of_parts
    most_crowding, parts = PART_CROWDING * model.dim, list[Vectors]()
    room = 2 * most_crowding  # symbols to try for; it follows the crowding of the last try
    while cutter.waiting:
        stop_if_abandoned()
        symbols, taken, holes = cutter.next_part(int(room), is_first=not parts)
        vector = np.empty((1, model.dim), np.float32)
        [crowding] = model.core.encode(SymbolTrees.joined([symbols]), vector, 0)["crowding"]
        is_last_resort = room < 2
        is_worth_trying = crowding <= most_crowding or is_last_resort
        request = interface.AS_ENCODED if is_last_resort else TRIAL
        if is_worth_trying and reader.decode(vector, request, 1).figures["exact"][0]:
            parts.append(vector)
            cutter.waiting[len(cutter.waiting) - taken :] = holes
            growth = min(0.97 * most_crowding / crowding, 1.5)
            room = max(room, 2 + QUOTED_BYTES, len(symbols) * growth)
        elif is_last_resort:
            raise TreevecError(
                "not even one node comes back from a part of this codec: "
                "fit with a larger dim, another seed, or decay and sibling left for fit to choose"
            )
        else:
            room = min(room, len(symbols)) * min(most_crowding / crowding, 0.92)
    return np.concatenate(parts)


class _Cutter:
    """A tree's symbols, and the sub-trees that are in no part yet, the next one last."""

    def __init__(self, model: Model, tree: Tree) -> None:
        alphabet, symbols = model.alphabet, model.core.symbols_of([tree]).symbols
        self._alphabet, self._symbols = alphabet, symbols.tolist()
        self._gains = model.geometry.gains.tolist()
        self._first = alphabet.first_slot[symbols].tolist()
        self._end = alphabet.end_slot[symbols].tolist()
        self._lightest = max(LEAST_WEIGHT, 30 * least_checkable_share(model.separation))
        self._checksum = _checksum_of(tree)
        filled = (alphabet.end_slot - alphabet.first_slot)[symbols].tolist()
        self._sizes = [end - node for node, end in enumerate(extents(filled))]
        self.waiting = [CHECKSUM, 0]

    def next_part(self, room: int, is_first: bool) -> tuple[list[int], int, list[int]]:
        """A part of about `room` symbols, how many waiting sub-trees it takes, and its holes."""
        symbols, taken, holes, pieces = [reserved.BUNDLE], 0, list[int](), 0
        while pieces < FAN and (holes or taken < len(self.waiting)):
            root, left = holes[-1] if holes else self.waiting[-1 - taken], room - len(symbols)
            weight = self._gains[1 + pieces]
            if pieces and (left < 1 or weight < self._lightest or (root == CHECKSUM and is_first)):
                break
            is_last = root == CHECKSUM
            piece, cut = (self._checksum, []) if is_last else self._piece(root, weight, left)
            is_idle = piece == [reserved.HOLE] or (is_last and weight < 0.1)
            if pieces and (is_idle or len(piece) > left):
                break
            if piece == [reserved.HOLE]:
                piece = _quoted(self._alphabet, self._symbols[root])
                cut = [child for child, _ in self._children(root)]
            taken += not holes
            holes[-1:] = cut[::-1]
            symbols += piece
            pieces += 1
        symbols[0] += pieces
        return symbols, taken, holes

    def _children(self, node: int) -> Iterator[tuple[int, int]]:
        child = node + 1
        for slot in range(self._first[node], self._end[node]):
            yield child, slot
            child += self._sizes[child]

    def _piece(self, root: int, weight: float, room: int) -> tuple[list[int], list[int]]:
        """The top of a sub-tree, and the roots that were cut from it. Small sub-trees go in first,
        so that those left over are worth the holes that they cost."""
        inside, opened, frontier = [root], set(), [(0, root, weight)]
        while frontier:
            _, node, weight = heappop(frontier)
            below = self._children(node)
            children = [(self._sizes[c], c, weight * self._gains[slot]) for c, slot in below]
            are_heavy = all(own >= self._lightest for *_, own in children)
            if are_heavy and len(inside) + len(children) <= room:
                opened.add(node)
                for child in children:
                    inside.append(child[1])
                    heappush(frontier, child)
        cut = {node for node in inside if node not in opened and self._sizes[node] > 1}
        piece = [reserved.HOLE if node in cut else self._symbols[node] for node in sorted(inside)]
        return piece, sorted(cut)


def _checksum_of(tree: Tree) -> list[int]:
    labels, arities = tree.preorder()
    text = "".join([str(arities), str([len(label) for label in labels]), *labels])
    digest = blake2b(utf8(text), digest_size=CHECKSUM_BYTES).digest()
    return [reserved.TEXT + CHECKSUM_BYTES, *digest]


def _quoted(alphabet: Alphabet, symbol: int) -> list[int]:
    """An inner symbol is named by its label and arity, which growing the alphabet leaves alone."""
    if symbol >= FIRST_LABEL:
        symbol = int(FIRST_LABEL + alphabet.label_of[symbol] * ARITIES + alphabet.arity[symbol])
    return [reserved.QUOTE, reserved.TEXT + QUOTED_BYTES, *symbol.to_bytes(QUOTED_BYTES)]


def _unquoted(alphabet: Alphabet, piece: list[int]) -> list[int]:
    if piece[1] != reserved.TEXT + QUOTED_BYTES or max(piece[2:]) >= reserved.TEXT:
        return piece
    symbol = int.from_bytes(bytes(piece[2:]))
    if symbol >= FIRST_LABEL:
        label, arity = divmod(symbol - FIRST_LABEL, ARITIES)
        is_known = label < len(alphabet.labels)
        symbol = alphabet.symbol_of(alphabet.labels[label], arity) if is_known else -1
    return [symbol] + [reserved.HOLE] * len(alphabet.slots(symbol)) if symbol >= 0 else piece


def join(lineage: Lineage, vectors: ArrayLike, effort: float, threads: int) -> Decoded:
    """The tree of a caller's parts, by whichever model reads them best."""
    rows, request = interface.core_input(*as_rows(vectors, lineage.newest.dim))
    request = request._replace(effort=checked_effort(effort))
    if not len(rows):
        raise TreevecError("there are no parts to decode: give the rows of encode_parts")
    if len(rows) == 1:
        return decode_rows(lineage, rows, request, threads)[0]
    results = []
    for model in lineage.models():
        results.append(_joined(model, model.of_parts.decode(rows, request, threads)))
        if results[-1].confidence == 1:
            break
    return max(results, key=lambda result: (result.exact, result.confidence))


def _joined(model: Model, answers: Answers) -> Decoded:
    parts = [answers.of(row).tolist() for row in range(len(answers.figures))]
    pieces = (piece for part in parts for piece in _pieces(model.alphabet, part))
    symbols, unread = [], [[reserved.HOLE]]
    while unread:
        if not unread[-1]:
            unread.pop()
        elif (symbol := unread[-1].pop()) == reserved.HOLE and (piece := next(pieces, None)):
            unread.append(piece[::-1])
        else:
            symbols.append(symbol)
    whole = np.zeros(1, interface.ANSWER)
    whole["length"] = len(symbols)
    layouts = model.core.layouts_of(Answers(whole, np.array(symbols, np.int32)))
    tree = DecodedBatch(model.alphabet, layouts, whole)[0].tree
    are_parts = all(reserved.BUNDLE < part[0] < reserved.SHELF for part in parts)
    is_whole = are_parts and list(pieces) == [_checksum_of(tree)]
    is_exact = is_whole and bool(answers.figures["exact"].all())
    residual = float(np.sqrt(np.mean(answers.figures["residual"] ** 2)))
    return Decoded(tree, is_exact, residual, float(is_whole))


def _pieces(alphabet: Alphabet, part: list[int]) -> Iterator[list[int]]:
    if not reserved.BUNDLE < part[0] < reserved.SHELF:
        yield part
        return
    start, waiting = 1, 1
    slot_counts = (alphabet.end_slot[part] - alphabet.first_slot[part]).tolist()
    for end, filled in enumerate(slot_counts[1:], 2):
        if not (waiting := waiting + filled - 1):
            piece, start, waiting = part[start:end], end, 1
            yield _unquoted(alphabet, piece) if piece[0] == reserved.QUOTE else piece
