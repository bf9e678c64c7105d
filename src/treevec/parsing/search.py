"""Tepper's shift-reduce scheduler, as a beam search for many sentences at once.

Words are read from right to left. After each shift the networks say whether a phrase starts
there, where it ends and what it is called; the phrase is then shifted in its turn. Partial parses
are compared when they have read the same words. The paper's parser is the greedy case.

All stacks share one table of entries, each linked to the one below it, so that a step of the
search is a few operations on arrays, and trees are built only for the parses that win.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treevec.networks.graphs import Graph
from treevec.networks.reading import Numbers
from treevec.parsing.states import Item, ParseState
from treevec.parsing.tags import CHILDREN_SEEN, HIDDEN_WIDTH, ITEM_WIDTH, MEMORY_WIDTH, TagDatabase
from treevec.tree import Tree, from_layout

BEAM, MARGIN = 4, 2.0
"""A sentence keeps so many partial parses, within so many nats of its best. A stored parser's
trees depend on both."""

MAX_UNARY = 3
"""The longest chain of one-child phrases. It bounds the steps: under 8 for each word."""

Floats = NDArray[np.floating[Any]]
Entries = NDArray[np.void]

# Entries name each other by their rows in the table, where row 0 is the empty stack.
ENTRY = np.dtype(
    [
        ("sentence", np.int64),
        ("score", np.float64),  # the log probability of all the decisions up to its shift
        ("below", np.int64),
        ("symbol", np.int64),
        ("last_word", np.int64),
        ("children", np.int64),
        ("first_child", np.int64),  # the others lie below it
        ("unary", np.int64),  # how many one-child reductions in a row made it
    ]
)


class Sentences(NamedTuple):
    """What the search knows of a batch. All but `tags` have a row for each of its words."""

    tags: Sequence[Sequence[str]]
    items: Sequence[Item]
    symbols: Numbers
    look_back: Numbers
    first: Floats  # added to an item that starts at this word
    last: Floats  # to an item that ends at it
    context: Floats  # to the RLD's hidden layer
    spans: Floats | None
    """(words, longest, 2): for the span from this word to the one so many later, what the search
    loses if no phrase from the word ends up to there, and what it gains if one ends just there."""


class Outcome(NamedTuple):
    chosen: Tree  # what the reductions spell out, with tags as its leaves
    item: Item  # the same, as the parse state holds it
    log_probability: float


class Search:
    def __init__(
        self,
        graphs: Mapping[str, Graph],
        database: TagDatabase,
        state: ParseState | None,
        sentences: Sentences,
        is_greedy: bool,
    ) -> None:
        self._graphs, self._database, self._state = graphs, database, state
        self._words, self._is_greedy = sentences, is_greedy
        lengths = np.array([len(tags) for tags in sentences.tags])
        self._last_words = lengths.cumsum() - 1
        self._first_words, self._place = self._last_words + 1 - lengths, self._last_words.copy()
        self._table, self._size = np.zeros(1, ENTRY), 1
        # What the networks made of each entry, and the LRD's memory of a phrase that starts at it.
        widths = ITEM_WIDTH, MEMORY_WIDTH, HIDDEN_WIDTH, MEMORY_WIDTH
        tables = [np.zeros((1, width), np.float32) for width in widths]
        self._readings, self._memories, self._contexts, self._phrases = tables
        self._items: list[Item] = [None]
        self._recognised: dict[int, Floats] = {}
        # A partial parse must score over its sentence's floor, which its rivals raise.
        self._word_floors, self._phrase_floors = np.full((2, len(lengths)), -np.inf)
        self._best = np.zeros(len(lengths), ENTRY)

    def run(self) -> list[Outcome | None]:
        """Each sentence's best parse. It has none if the networks give NaN."""
        due = self._best.copy()
        due["sentence"] = np.arange(len(due))
        due, waiting, growing, ended = self._with_words(due), due[:0], due[:0], due[:0]
        while len(due) or len(growing):
            if len(due):
                stayed, started = self._shift(due)
                waiting, growing = _joined(waiting, stayed), _joined(growing, started)
            if len(growing):
                made, growing = self._extend(growing)
                ended = _joined(ended, made)
            # Once a sentence's phrases have all ended, the best are shifted. If there are none, no
            # more start at its word, and it moves on to the next.
            is_busy = np.zeros(len(self._best), bool)
            is_busy[growing["sentence"]] = True
            due, ended = _settled(ended, is_busy)
            is_busy[due["sentence"]] = True
            beam, waiting = _settled(waiting, is_busy)
            if len(beam):
                due = _joined(due, self._moved_on(beam))
        return self._outcomes()

    def _moved_on(self, beam: Entries) -> Entries:
        goes_on = self._has_unread(beam["sentence"])
        finished = beam[~goes_on][::-1]  # so that the best is written last
        self._best[finished["sentence"]] = finished
        self._word_floors[beam["sentence"]] = -np.inf
        self._place[beam["sentence"][goes_on]] -= 1
        return self._with_words(beam[goes_on])

    def _has_unread(self, sentence: Numbers) -> NDArray[np.bool_]:
        return np.asarray(self._place[sentence] > self._first_words[sentence])

    def _with_words(self, entries: Entries) -> Entries:
        entries["last_word"] = self._place[entries["sentence"]]
        entries["symbol"] = self._words.symbols[entries["last_word"]]
        return entries

    def _shift(self, entries: Entries) -> tuple[Entries, Entries]:
        """Gives the parses in which no phrase starts at the new entry, and the phrases that do."""
        rows, sentence = self._added(entries), entries["sentence"]
        words, place = self._words, self._place[sentence]
        vectors = np.zeros((len(entries), 0), np.float32)
        if self._state is not None:
            self._items += [self._item(self._state, entry) for entry in entries]
            vectors = self._state.vectors(self._items[rows[0] :])
        edges = words.first[place] + words.last[entries["last_word"]]
        around = self._memories[entries["below"]], words.look_back[place], words.context[place]
        odds, *made = self._graphs["shift"](entries["symbol"].copy(), vectors, edges, *around)
        self._readings[rows], self._memories[rows], self._contexts[rows], self._phrases[rows] = made
        is_alone = entries["below"] == 0
        may_start = ~is_alone | (entries["unary"] < MAX_UNARY)
        start, stay = self._choice(odds, may_start, is_alone | self._has_unread(sentence))

        stayed, started = np.zeros(len(entries), ENTRY), entries
        stayed["sentence"], stayed["below"] = sentence, rows
        passed, _ = self._spans(entries, self._last_words[sentence])
        stayed["score"] = entries["score"] + stay + passed
        np.fmax.at(self._word_floors, sentence, stayed["score"] - MARGIN)
        self._phrase_floors[sentence] = floors = self._word_floors[sentence]
        started["score"] += start
        started["below"], started["first_child"], started["children"] = rows, rows, 0
        return _over(stayed, floors), _over(started, floors)

    def _added(self, entries: Entries) -> Numbers:
        """Their rows in the table."""
        start, self._size = self._size, self._size + len(entries)
        if self._size > len(self._table):
            for name in "_table", "_readings", "_memories", "_contexts", "_phrases":
                old = getattr(self, name)
                setattr(self, name, np.zeros((2 * self._size, *old.shape[1:]), old.dtype))
                getattr(self, name)[:start] = old[:start]
        self._table[start : self._size] = entries
        return np.arange(start, self._size)

    def _extend(self, phrases: Entries) -> tuple[Entries, Entries]:
        """Each takes the entry below it as a child. Gives those that end so, and the rest."""
        sentence, first, child = phrases["sentence"], phrases["first_child"], phrases["below"]
        below, last_word = self._table["below"][child], self._table["last_word"][child]
        phrase = self._contexts[first], self._phrases[first]
        extended = self._graphs["extend"](*phrase, self._readings[child], self._memories[below])
        self._phrases[first], odds, chances, labels, hidden = extended
        if "vector" in self._graphs:
            self._recognised |= zip(sentence.tolist(), hidden, strict=True)
        passed, gain = self._spans(phrases, last_word)
        is_unary = phrases["children"] == 0
        end, go_on = self._choice(odds, ~is_unary | (phrases["unary"] < MAX_UNARY), below > 0)
        phrases["score"] += passed
        phrases["children"] += 1
        phrases["below"], phrases["last_word"] = below, last_word

        scores = phrases["score"] + end + gain * ~is_unary
        scores = scores[:, None] + chances[:, : 1 if self._is_greedy else None]
        np.fmax.at(self._phrase_floors, sentence, scores[:, 0] - MARGIN)
        floors = self._phrase_floors[sentence]
        rows, ranks = np.nonzero(scores > floors[:, None])
        ended = phrases.take(rows)
        ended["score"], ended["unary"] = scores[rows, ranks], (ended["unary"] + 1) * is_unary[rows]
        ended["symbol"] = self._database.first_phrase + labels[rows, ranks]
        phrases["score"] += go_on
        return ended, _over(phrases, floors)

    def _item(self, state: ParseState, entry: Any) -> Item:
        if not entry["children"]:
            return self._words.items[entry["last_word"]]
        rows = _downwards(self._table["below"], entry["first_child"], entry["children"])
        children = [self._items[row] for row in rows]
        if "vector" not in self._graphs:
            return state.reduce(self._database.label(entry["symbol"]), children)
        seen = np.zeros((1, CHILDREN_SEEN, state.dim), np.float32)
        seen[0, : len(children)] = state.vectors(children[:CHILDREN_SEEN])
        [vectors] = self._graphs["vector"](self._recognised[entry["sentence"]][None], seen)
        return np.nan_to_num(vectors[0])

    def _choice(self, odds: Floats, may_yes: Any, may_no: Any) -> tuple[Floats, Floats]:
        """The log probabilities of yes and of no; minus infinity for one that is not tried."""
        if self._is_greedy:
            may_yes = may_yes & ((odds > 0) | ~may_no)
            may_no = ~may_yes
        yes = np.minimum(odds, 0) - np.log1p(np.exp(-np.abs(odds)))
        return np.where(may_yes, yes, -np.inf), np.where(may_no, yes - odds, -np.inf)

    def _spans(self, entries: Entries, last_words: Numbers) -> tuple[Any, Any]:
        """The loss for ending no phrase after each entry up to these words, and the gain there."""
        if (spans := self._words.spans) is None:
            return 0, 0
        place = self._place[entries["sentence"]]
        passed, gain = spans[place, last_words - place].T
        return passed - spans[place, entries["last_word"] - place, 0], gain

    def _outcomes(self) -> list[Outcome | None]:
        table, best, outcomes = self._table[: self._size], self._best, list[Outcome | None]()
        columns = "below", "symbol", "children", "first_child"
        below, symbols, counts, first_children = (table[name].tolist() for name in columns)
        for top, score, tags in zip(best["below"], best["score"], self._words.tags, strict=True):
            labels, arities, due, unread = [], [], [top], iter(tags)
            while due:
                count = counts[row := due.pop()]
                labels.append(self._database.label(symbols[row]) if count else next(unread))
                arities.append(count)
                if count:
                    due += reversed(_downwards(below, first_children[row], count))
            tree = from_layout(tuple(labels), tuple(arities))
            item = None if self._state is None else self._items[top]
            outcomes.append(Outcome(tree, item, float(score)) if top else None)
        return outcomes


def span_scores(odds: Floats, longest: int) -> Floats:
    """A sentence's rows of `Sentences.spans`, from the log odds that each span is a phrase."""
    firsts = np.arange(len(odds))[:, None]
    odds = odds[firsts, np.minimum(firsts + np.arange(longest), len(odds) - 1)]
    return np.stack([-np.log1p(np.exp(odds.clip(max=80))).cumsum(1), odds], -1)


def _downwards(below: Any, row: int, count: int) -> list[int]:
    rows = [row]
    for _ in range(count - 1):
        rows.append(below[rows[-1]])
    return rows


def _over(entries: Entries, floors: Floats) -> Entries:
    return entries.compress(entries["score"] > floors)


def _joined(*parts: Entries) -> Entries:
    """Joining plain bytes spares NumPy a slow comparison of the fields."""
    return np.concatenate([part.view(np.uint8) for part in parts]).view(ENTRY)


def _settled(entries: Entries, is_busy: NDArray[np.bool_]) -> tuple[Entries, Entries]:
    """The beam of each sentence that is not busy, best first; and the entries of the others."""
    waits = is_busy[entries["sentence"]]
    rows = np.flatnonzero(~waits)
    if not len(rows):
        return entries[:0], entries
    rows = rows[np.lexsort((-entries["score"][rows], entries["sentence"][rows]))]
    sentence, score = entries["sentence"][rows], entries["score"][rows]
    best = np.searchsorted(sentence, sentence)
    is_kept = (score > score[best] - MARGIN) & (np.arange(len(rows)) - best < BEAM)
    return entries.take(rows[is_kept]), entries.compress(waits)
