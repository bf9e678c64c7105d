"""Tepper's scheduler and stacks, for many sentences in lockstep."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from treevec.parsing.examples import look_back
from treevec.parsing.networks import CHILDREN_SEEN, ITEM_WIDTH, MEMORY_WIDTH, Networks, WordFeatures
from treevec.parsing.states import Item, ParseState
from treevec.parsing.tags import NOTHING, TagDatabase

MAX_UNARY = 3
"""The longest chain of one-child phrases. It bounds the steps: under 8 for each word."""


class Entry(NamedTuple):
    """An item on a stack."""

    item: Item
    symbol: int
    unary: int = 0
    """How many one-child reductions in a row made it."""
    last_word: int = 0


class InputStack:
    """The tagged sentence, last word on top. A reduced phrase is pushed back, to be read next."""

    def __init__(self, words: Sequence[Item], database: TagDatabase) -> None:
        """Each word is its tag, or a (tag, word) pair if the networks are not to see the tag."""
        symbols = (database.tag_numbers[w] if isinstance(w, str) else NOTHING for w in words)
        self.entries = [Entry(words[at], symbol, 0, at) for at, symbol in enumerate(symbols)]

    def __len__(self) -> int:
        return len(self.entries)

    def pop(self) -> Entry:
        return self.entries.pop()

    def push(self, phrase: Entry) -> None:
        self.entries.append(phrase)


class Reduction(NamedTuple):
    """A step of a parse, noted for scoring only."""

    label: str
    first_word: int
    children: int


class Scheduler:
    """Moves items between the stacks and the networks until each sentence is one item."""

    def __init__(
        self,
        networks: Networks,
        database: TagDatabase,
        state: ParseState,
        sentences: Sequence[Sequence[Item]],
        words: WordFeatures | None = None,
    ) -> None:
        self.networks, self.database, self.state, self.words = networks, database, state, words
        self.log_probabilities = torch.zeros(len(sentences))
        """Of all the decisions for each sentence."""
        self.inputs = [InputStack(tags, database) for tags in sentences]
        self.parse_stacks: list[list[Entry]] = [[] for _ in sentences]
        self.reductions: list[list[Reduction]] = [[] for _ in sentences]
        shape = len(sentences), 1 + max(map(len, sentences))
        tags = np.zeros(shape, np.int64)
        for row, stack in zip(tags, self.inputs, strict=True):
            row[: len(stack)] = [entry.symbol for entry in stack.entries]
        self.look_back = torch.tensor(look_back(tags))
        # What the networks made of each parse stack's entries, from 1; place 0 is the empty stack.
        self.items = torch.zeros(*shape, ITEM_WIDTH)
        self.memory = torch.zeros(*shape, MEMORY_WIDTH)

    @torch.no_grad()
    def run(self) -> list[Item]:
        """Parse every sentence, and give the one item that is left of each."""
        while rows := [row for row, stack in enumerate(self.inputs) if stack]:
            odds, context = self._shift(rows)
            starts = list(map(self._starts, rows, odds.tolist()))
            self._count(torch.tensor(rows), odds, torch.tensor(starts))
            if chosen := [i for i, start in enumerate(starts) if start]:
                self._reduce([rows[i] for i in chosen], context[chosen])
        return [stack[0].item for stack in self.parse_stacks]

    def _shift(self, rows: list[int]) -> tuple[Tensor, Tensor]:
        entries = [self.inputs[row].pop() for row in rows]
        for row, entry in zip(rows, entries, strict=True):
            self.parse_stacks[row].append(entry)
        at, depths = torch.tensor(rows), self._depths(rows)
        vectors = torch.from_numpy(self.state.vectors([entry.item for entry in entries]))
        items = self.networks.read(torch.tensor([entry.symbol for entry in entries]), vectors)
        unread, from_words = torch.tensor([len(self.inputs[row]) for row in rows]), torch.zeros(())
        if self.words is not None:
            last = torch.tensor([entry.last_word for entry in entries])
            items = items + self.words.first[at, unread] + self.words.last[at, last]
            from_words = self.words.context[at, unread]
        memory = self.networks.rld.cell(items, self.memory[at, depths - 1])
        self.items[at, depths], self.memory[at, depths] = items, memory
        return self.networks.rld(memory, items, self.look_back[at, unread], from_words)  # type: ignore[no-any-return]

    def _starts(self, row: int, odds: float) -> bool:
        stack = self.parse_stacks[row]
        if len(stack) == 1:
            return odds > 0 and stack[0].unary < MAX_UNARY
        return odds > 0 or not self.inputs[row]

    def _delimit(self, rows: list[int], context: Tensor) -> tuple[Tensor, Tensor]:
        """How many items each phrase takes, and the LRD's memory of them."""
        at, depths = torch.tensor(rows), self._depths(rows)
        least = torch.tensor([1 + (self.parse_stacks[row][-1].unary >= MAX_UNARY) for row in rows])
        lrd = self.networks.lrd
        memory, taken = lrd.begin(context), torch.zeros_like(depths)
        reading = torch.arange(len(rows))
        while len(reading):
            place = depths[reading] - taken[reading]
            memory[reading] = lrd.cell(self.items[at[reading], place], memory[reading])
            taken[reading] += 1
            odds = lrd(memory[reading], self.memory[at[reading], place - 1])
            ends = ((odds > 0) & (taken[reading] >= least[reading])) | (place <= 1)
            self._count(at[reading], odds, ends)
            reading = reading[~ends]
        return taken, memory

    def _reduce(self, rows: list[int], context: Tensor) -> None:
        taken, phrases = self._delimit(rows, context)
        beyond = self.memory[torch.tensor(rows), self._depths(rows) - taken]
        scores, hidden = self.networks.psr(context, phrases, beyond)
        self.log_probabilities[rows] += scores.log_softmax(1).amax(1)
        choices = zip(rows, taken.tolist(), scores.argmax(dim=1).tolist(), strict=True)
        for i, (row, count, choice) in enumerate(choices):
            entries = [self.parse_stacks[row].pop() for _ in range(count)]
            label, children = self.database.phrases[choice], [entry.item for entry in entries]
            if self.networks.psr.vectors is None:
                phrase = self.state.reduce(label, children)
            else:
                phrase = self._recognised_vector(hidden[i], children[:CHILDREN_SEEN])
            self.reductions[row].append(Reduction(label, len(self.inputs[row]), count))
            unary = entries[0].unary + 1 if count == 1 else 0
            symbol = self.database.first_phrase + choice
            self.inputs[row].push(Entry(phrase, symbol, unary, entries[-1].last_word))

    def _count(self, rows: Tensor, odds: Tensor, decided: Tensor) -> None:
        self.log_probabilities.index_add_(0, rows, logsigmoid(torch.where(decided, odds, -odds)))

    def _recognised_vector(self, hidden: Tensor, children: list[Item]) -> Item:
        seen = torch.zeros(1, CHILDREN_SEEN, self.state.dim)
        seen[0, : len(children)] = torch.from_numpy(self.state.vectors(children))
        return self.networks.psr.vector(hidden[None], seen)[0].nan_to_num().numpy()

    def _depths(self, rows: list[int]) -> Tensor:
        return torch.tensor([len(self.parse_stacks[row]) for row in rows])
