"""One step of the stepwise head, in NumPy: the twin of `stepwise` that the search runs.

A step is a hundred tiny operations, on which torch spends several times as long.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treevec.networks.reading import Numbers

NEVER = -1e4
HEADS = 4
LAYERS = 2
MOST_INDEX = 7
BEHIND, AHEAD = 4, 8  # distances from the cursor are told apart this far

Floats = NDArray[np.float32]

_GRID = np.linspace(-6, 6, 2001)
_NORMAL = np.array([(1 + math.erf(x / math.sqrt(2))) / 2 for x in _GRID])
"""The normal distribution for GELU, as a table: NumPy has no erf."""


class Attended(NamedTuple):
    """What the steps need of one source, computed once."""

    at_cursor: Floats  # (words + 1, width): what a step adds if the cursor is at a word
    at_copy: Floats  # likewise, if the action before began to copy there
    keys: list[Floats]  # for each layer (width + 1, heads * words), with the query's weights in
    values: list[Floats]  # for each layer (heads * words, width), with the output's weights in
    outputs: Floats  # (width + 1, actions + 2 * words): the scores of actions, starts and ends


class Step(NamedTuple):
    """A row for each hypothesis."""

    action: Floats  # not normalised
    start: Floats  # the log chance that a copy starts at each word
    end: Floats  # to add to the start's row of `span_ends` before normalising
    memory: Floats  # (hypotheses, layers, 2, width): each LSTM's state and cell


class Stepper:
    """A linear map is one matrix with its bias as the last row, and any norm's gains folded in."""

    def __init__(self, weights: Mapping[str, Floats]) -> None:
        def linear(name: str, norm: str = "", weight: str = "weight", bias: str = "bias") -> Floats:
            matrix, offset = weights[f"{name}.{weight}"].T, weights[f"{name}.{bias}"]
            if norm:
                offset = offset + weights[f"{norm}.bias"] @ matrix
                matrix = weights[f"{norm}.weight"][:, None] * matrix
            return np.ascontiguousarray(np.vstack([matrix, offset]))

        tables = [weights[f"{name}.weight"] for name in ("previous", "parent", "sibling", "index")]
        self._embeddings, self.width = np.vstack(tables), tables[0].shape[1]
        self._first_rows = len(tables[0]) * np.arange(len(tables))
        self._words, self._position = linear("words"), 5 * weights["position.weight"]
        self._gates, self._queries, self._outputs = [], [], []
        for layer in (f"layers.{number}." for number in range(LAYERS)):
            onward = linear(layer + "lstm", layer + "lstm_norm", "weight_ih_l0", "bias_ih_l0")
            back = linear(layer + "lstm", "", "weight_hh_l0", "bias_hh_l0")
            gates = np.vstack([onward[:-1], back[:-1], onward[-1] + back[-1]])
            # A sigmoid is a tanh of half as much, so one tanh serves all four gates.
            self._gates.append(gates * np.repeat([0.5, 0.5, 1, 0.5], self.width).astype(np.float32))
            query = linear(layer + "query", layer + "attention_norm")
            query = query.reshape(-1, HEADS, self.width // HEADS).swapaxes(0, 1)
            self._queries.append(np.ascontiguousarray(query / math.sqrt(query.shape[-1])))
            self._outputs.append(linear(layer + "output"))
        self._mix, self._action = linear("mix.1", "mix.0"), linear("action", "norm")
        self._copy = np.split(linear("copy", "norm") / math.sqrt(self.width), 2, 1)

    def attended(self, states: Floats, keys: Floats) -> Attended:
        """From one source's rows of `Source.states` and `Source.keys`, without padding."""
        width, words = self.width, len(keys)
        parts = keys.reshape(words, -1, HEADS, width // HEADS).transpose(1, 2, 0, 3)
        layer_keys, values = [], []
        for layer, (query, output) in enumerate(zip(self._queries, self._outputs, strict=True)):
            layer_keys.append(np.hstack(query @ parts[2 * layer].swapaxes(1, 2)))
            mixed = parts[2 * layer + 1] @ output[:-1].reshape(HEADS, -1, width)
            values.append(mixed.reshape(-1, width) + output[-1] / HEADS)
        start, end = keys[:, -2 * width : -width], keys[:, -width:]
        outputs = np.hstack([self._action, self._copy[0] @ start.T, self._copy[1] @ end.T])
        at_cursor = states @ self._words[:width] + self._words[-1]
        return Attended(at_cursor, states @ self._words[width:-1], layer_keys, values, outputs)

    def first_memory(self) -> Floats:
        return np.zeros((1, LAYERS, 2, self.width), np.float32)

    def step(self, source: Attended, context: Numbers, copied: np.ndarray, memory: Floats) -> Step:
        """`context` has a column for each field of `Context`, and `copied` one for each word."""
        (count, words), width = copied.shape, self.width
        rows = context[:, :4] + self._first_rows
        rows[:, 3] = np.minimum(rows[:, 3], self._first_rows[3] + MOST_INDEX)
        hidden = np.add.reduce(self._embeddings[rows], 1)
        hidden += source.at_cursor[context[:, 4]] + source.at_copy[context[:, 5]]
        distance = np.arange(BEHIND, BEHIND + words) - context[:, 4:5]
        position = 2 * np.minimum(np.maximum(distance, 0), BEHIND + AHEAD) + copied
        biases = self._position[position].swapaxes(1, 2)

        after = np.empty_like(memory)
        for layer, gates in enumerate(self._gates):
            both = np.concatenate([_standardised(hidden), memory[:, layer, 0]], 1)
            opened = np.tanh(_affine(both, gates)).reshape(count, 4, width)
            admit, keep, _, show = (0.5 * opened + 0.5).swapaxes(0, 1)
            cell = after[:, layer, 1] = keep * memory[:, layer, 1] + admit * opened[:, 2]
            state = after[:, layer, 0] = show * np.tanh(cell)
            hidden += state
            scores = _affine(_standardised(hidden), source.keys[layer]).reshape(count, HEADS, words)
            weights = np.exp(log_softmax(scores + biases[:, HEADS * layer : HEADS * (layer + 1)]))
            hidden += weights.reshape(count, -1) @ source.values[layer]
        mixed = _affine(_standardised(hidden), self._mix)
        hidden += mixed * np.interp(mixed, _GRID, _NORMAL)

        scores = _affine(_standardised(hidden), source.outputs)
        start = log_softmax(scores[:, -2 * words : -words] + biases[:, -1])
        return Step(scores[:, : -2 * words], start, scores[:, -words:], after)


def log_softmax(scores: Floats) -> Floats:
    result: Floats = scores - np.logaddexp.reduce(scores, -1, keepdims=True)
    return result


def _affine(rows: Floats, weights: Floats) -> Floats:
    result: Floats = rows @ weights[:-1] + weights[-1]
    return result


def _standardised(rows: Floats) -> Floats:
    """A layer norm without its gains."""
    rows = rows - np.add.reduce(rows, 1, keepdims=True) / rows.shape[1]
    variance = np.add.reduce(rows * rows, 1, keepdims=True) / rows.shape[1]
    result: Floats = rows / np.sqrt(variance + 1e-5)
    return result
