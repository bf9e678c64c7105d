"""A beam search over the shift and reduce decisions, for a parser that reads words.

Partial parses are compared when they have read the same words. Many sentences go in lockstep,
so that each call of a network has a whole batch.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from treevec.parsing.networks import LOOK_BACK, MEMORY_WIDTH, Networks, WordFeatures
from treevec.parsing.scheduler import MAX_UNARY, Entry
from treevec.parsing.states import Item, ParseState, Vector
from treevec.parsing.tags import NOTHING, TagDatabase

BEAM, MARGIN = 4, 2.0
"""A sentence keeps so many partial parses, within so many nats of its best. A stored parser's
trees depend on both."""

LABELS_TRIED = 2

MOST_WORDS_FOR_BEAM = 150
"""The search can take quadratic time, so longer sentences are left to the `Scheduler`."""


class Stack(NamedTuple):
    """A parse stack, as its top entry and a link to the rest, which other parses may share."""

    top: Entry
    below: "Stack | None"
    reading: Vector
    """What the networks made of the top entry."""
    memory: Vector
    """The RLD's memory of the whole stack."""


class Hypothesis(NamedTuple):
    """A partial parse."""

    sentence: int
    score: float
    """The log probability of its decisions."""
    stack: Stack


class Shift(NamedTuple):
    """A partial parse, and the entry that it reads next."""

    sentence: int
    score: float
    stack: Stack | None
    entry: Entry


class Reduction(NamedTuple):
    """A phrase that a partial parse could make of the top of its stack."""

    sentence: int
    score: float
    stack: Stack
    children: int
    label: int


Scored = TypeVar("Scored", Hypothesis, Reduction)

_NO_MEMORY = np.zeros(MEMORY_WIDTH, np.float32)


class BeamSearch:
    """Each sentence is its (tag, word) pairs. The networks see only `words`, never the tags."""

    def __init__(
        self,
        networks: Networks,
        database: TagDatabase,
        state: ParseState,
        sentences: Sequence[Sequence[tuple[str, str]]],
        words: WordFeatures,
    ) -> None:
        self.networks, self.database, self.state = networks, database, state
        self.sentences, self.words = sentences, words
        self.unread = [len(sentence) for sentence in sentences]

    @torch.no_grad()
    def run(self) -> tuple[list[Item], list[float]]:
        """Each sentence's best parse, and the log probability of each."""
        best: dict[int, Hypothesis] = {}
        shifts = [Shift(row, 0, None, self._next_word(row)) for row in range(len(self.sentences))]
        while shifts:
            self.unread = [count - 1 for count in self.unread]
            beam, shifts = self._read_word(shifts), []
            for each in beam:
                if self.unread[each.sentence]:
                    shifts.append(Shift(*each, self._next_word(each.sentence)))
                else:
                    best.setdefault(each.sentence, each)
        parses = [best[row] for row in range(len(self.sentences))]
        return [each.stack.top.item for each in parses], [each.score for each in parses]

    def _next_word(self, sentence: int) -> Entry:
        place = self.unread[sentence] - 1
        return Entry(self.sentences[sentence][place], NOTHING, last_word=place)

    def _read_word(self, shifts: list[Shift]) -> list[Hypothesis]:
        """Shift a word, then reduce and shift phrases that start at it, until no more start."""
        done: list[Hypothesis] = []
        floors = [-np.inf] * len(self.sentences)
        while shifts:
            stacks, odds, context = self._shifted(shifts)
            starting = []
            for shift, stack, start, no_start in zip(shifts, stacks, *_both(odds), strict=True):
                starting.append(Hypothesis(shift.sentence, shift.score + start, stack))
                if self.unread[shift.sentence] or stack.below is None:  # else it is no tree yet
                    done.append(Hypothesis(shift.sentence, shift.score + no_start, stack))
                    _raise_floor(floors, done[-1])
            reductions = self._reductions(starting, context, floors.copy())
            shifts = [self._reduced(each) for each in _pruned(reductions)]
        return _pruned(done)

    def _shifted(self, shifts: list[Shift]) -> tuple[list[Stack], Tensor, Tensor]:
        """The new stacks, the log odds that a phrase starts there, and the RLD's context."""
        networks, entries = self.networks, [shift.entry for shift in shifts]
        sentences = torch.tensor([shift.sentence for shift in shifts])
        first = torch.tensor(self.unread)[sentences]
        last = torch.tensor([entry.last_word for entry in entries])
        vectors = torch.from_numpy(self.state.vectors([entry.item for entry in entries]))
        readings = networks.read(torch.tensor([entry.symbol for entry in entries]), vectors)
        readings = readings + self.words.first[sentences, first] + self.words.last[sentences, last]
        memories = networks.rld.cell(readings, _memories([shift.stack for shift in shifts]))
        no_tags = torch.full((len(shifts), LOOK_BACK), NOTHING)
        odds, context = networks.rld(
            memories, readings, no_tags, self.words.context[sentences, first]
        )
        below = (shift.stack for shift in shifts)
        return list(map(Stack, entries, below, readings.numpy(), memories.numpy())), odds, context

    def _reductions(
        self, starting: list[Hypothesis], context: Tensor, floors: list[float]
    ) -> list[Reduction]:
        """The ways to end and name each phrase that score over their sentence's floor."""
        lrd, found = self.networks.lrd, list[Reduction]()
        scores, lasts = [each.score for each in starting], [each.stack for each in starting]
        rows = [row for row, each in enumerate(starting) if each.score > floors[each.sentence]]
        phrases, children = lrd.begin(context), 0
        while rows:  # each time, their phrases take one more child
            children += 1
            readings = _tensor([lasts[row].reading for row in rows])
            phrases[rows] = phrase = lrd.cell(readings, phrases[rows])
            beyond = _memories([lasts[row].below for row in rows])
            names = self.networks.psr(context[rows], phrase, beyond)[0].log_softmax(1)
            chances, labels = names.topk(min(LABELS_TRIED, names.shape[1]))
            choices = rows, *_both(lrd(phrase, beyond)), chances.tolist(), labels.tolist()
            rows = []
            for row, end, no_end, own_chances, own_labels in zip(*choices, strict=True):
                sentence, _, stack = starting[row]
                may_end = children > 1 or stack.top.unary < MAX_UNARY
                for chance, label in zip(own_chances, own_labels, strict=True):
                    if may_end and (score := scores[row] + end + chance) > floors[sentence]:
                        found.append(Reduction(sentence, score, stack, children, label))
                        _raise_floor(floors, found[-1])
                scores[row] += no_end
                if (below := lasts[row].below) is not None and scores[row] > floors[sentence]:
                    lasts[row] = below
                    rows.append(row)
        return found

    def _reduced(self, reduction: Reduction) -> Shift:
        """The phrase goes back to the input, to be read next."""
        sentence, score, stack, count, label = reduction
        taken = list(islice(_downwards(stack), count))
        phrase = self.state.reduce(self.database.phrases[label], [each.top.item for each in taken])
        unary = stack.top.unary + 1 if count == 1 else 0
        entry = Entry(phrase, self.database.first_phrase + label, unary, taken[-1].top.last_word)
        return Shift(sentence, score, taken[-1].below, entry)


def _pruned(candidates: list[Scored]) -> list[Scored]:
    """Each sentence's beam, best first."""
    beams: defaultdict[int, list[Scored]] = defaultdict(list)
    for each in sorted(candidates, key=lambda each: -each.score):
        beam = beams[each.sentence]
        if not beam or (len(beam) < BEAM and each.score > beam[0].score - MARGIN):
            beam.append(each)
    return [each for beam in beams.values() for each in beam]


def _raise_floor(floors: list[float], rival: Hypothesis | Reduction) -> None:
    floors[rival.sentence] = max(floors[rival.sentence], rival.score - MARGIN)


def _both(odds: Tensor) -> tuple[list[float], list[float]]:
    """The log probabilities of yes and of no."""
    return logsigmoid(odds).tolist(), logsigmoid(-odds).tolist()


def _downwards(stack: Stack | None) -> Iterator[Stack]:
    while stack is not None:
        yield stack
        stack = stack.below


def _memories(stacks: list[Stack | None]) -> Tensor:
    return _tensor([_NO_MEMORY if each is None else each.memory for each in stacks])


def _tensor(rows: list[Vector]) -> Tensor:
    return torch.from_numpy(np.array(rows))
