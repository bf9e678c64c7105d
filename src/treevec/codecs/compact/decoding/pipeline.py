"""From a caller's vectors to trees.

The newest model decodes every row, on the CPU or a GPU. The models that it extends are then asked
about the rows that it is unsure of. Last, any tree that breaks the caller's guidance is mended.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from treevec._plumbing.nearest import residuals
from treevec._plumbing.parallel import thread_count
from treevec.codecs.base import Decoded
from treevec.codecs.compact.cores.gpu.choice import gpu_for
from treevec.codecs.compact.cores.interface import Answers, Request, Vectors, core_input
from treevec.codecs.compact.decoding.guidance import Guidance
from treevec.codecs.compact.decoding.results import DecodedBatch, with_rows
from treevec.codecs.compact.encoding.geometry import Floats
from treevec.codecs.compact.state.model import Lineage, Model
from treevec.codecs.rows import as_rows
from treevec.errors import TINY, real_number
from treevec.tree import Tree

SURE_ENOUGH = 0.9
"""Ancestors are asked only about rows that are not exact, and have less confidence than this."""


def decode(
    lineage: Lineage,
    vectors: Any,
    threads: Any,
    effort: Any,
    labels: Any,
    grammar: Any,
    timeout: Any,
    device: Any,
) -> DecodedBatch:
    """`CompactCodec.decode_arrays`. The arguments are the user's own, and are checked here."""
    model, threads, gpu = lineage.newest, thread_count(threads), gpu_for(vectors, device)
    if gpu:
        rows, request = gpu.rows(vectors, model.dim)
    else:
        rows, request = core_input(*as_rows(vectors, model.dim))
    guidance = Guidance.asked(labels, grammar, model.alphabet, len(rows))
    guide = guidance.guide(model, len(rows), lineage.oldest() if guidance else None)
    request = request._replace(guide=guide, effort=checked_effort(effort))
    if timeout is not None:
        seconds = real_number("timeout", timeout, TINY, np.inf, "a positive number of seconds")
        request = request._replace(seconds=min(seconds, 1e9))
    if gpu:
        answers, rows_at = gpu.decode(model.core, rows, request, threads), gpu.fetcher(rows)
    else:
        answers, rows_at = model.decode(rows, request, threads), rows.__getitem__
    return _Call(lineage, rows_at, request, guidance, threads).results(answers)


def decode_rows(lineage: Lineage, rows: Vectors, request: Request, threads: int) -> DecodedBatch:
    """The same on the CPU and without guidance, for rows that `core_input` gave."""
    answers = lineage.newest.decode(rows, request, threads)
    return _Call(lineage, rows.__getitem__, request, Guidance([], False), threads).results(answers)


def checked_effort(effort: Any) -> float:
    return real_number("effort", effort, 0, 1000, "a number from 0 to 1000")


@dataclass(frozen=True)
class _Call:
    """What one call to `decode` needs, once the newest model has answered."""

    lineage: Lineage
    rows_at: Callable[[Any], Vectors]  # gives the rows with these numbers, in the host's memory
    request: Request
    guidance: Guidance
    threads: int

    def results(self, answers: Answers) -> DecodedBatch:
        model = self.lineage.newest
        batch = _batch_of(model, answers)
        if not self.guidance and not self.lineage.ancestors:
            return batch
        changed = self._better_by_ancestors(batch, answers.figures["seconds"].copy())
        if self.guidance:
            for row, result in enumerate(batch):
                tree = changed.get(row, result).tree
                if (mended := self.guidance.conform(tree, row, model)) is not tree:
                    changed[row] = self._as_guess(mended, row)
        return with_rows(batch, changed) if changed else batch

    def _better_by_ancestors(self, batch: DecodedBatch, spent: Floats) -> dict[int, Decoded]:
        """The rows that some ancestor decodes better. `spent` has each row's seconds so far."""
        better: dict[int, Decoded] = {}
        fits_to_rounding = batch.residual < 4 * self.request.precision + 1e-6
        rows = np.flatnonzero(~batch.exact & ((batch.confidence < SURE_ENOUGH) | fits_to_rounding))
        best_residual, timeout = batch.residual.copy(), self.request.seconds
        for generation in reversed(range(len(self.lineage.ancestors))):
            rows = rows[spent[rows] < (timeout or np.inf)]
            if not rows.size:
                break
            model = self.lineage.ancestor_model(generation)
            guide = self.guidance.of_rows(rows.tolist()).guide(model, len(rows))
            seconds = timeout - float(spent[rows].max()) if timeout else 0.0
            request = self.request._replace(guide=guide, seconds=seconds)
            answers = model.decode(self.rows_at(rows), request, self.threads)
            spent[rows] += answers.figures["seconds"]
            older = _batch_of(model, answers)
            # Only a far better fit counts, or ancestors would win on noise by chance.
            wins = older.exact | (older.residual < best_residual[rows] / 2)
            for place in np.flatnonzero(wins).tolist():
                better[int(rows[place])] = older[place]
            best_residual[rows[wins]] = older.residual[wins]
            rows = rows[~older.exact]
        return better

    def _as_guess(self, tree: Tree, row: int) -> Decoded:
        [residual] = residuals(self.rows_at([row]), self.lineage.newest.encode([tree], 1)[0])
        return Decoded(tree, False, float(residual), 0.0)


def _batch_of(model: Model, answers: Answers) -> DecodedBatch:
    return DecodedBatch(model.alphabet, model.core.layouts_of(answers), answers.figures)
