"""Telling people and scripts how trees came back."""

from collections.abc import Iterator
from typing import Any

from treevec.cli.console import count, say
from treevec.codecs.base import Codec
from treevec.corpus import Outcome
from treevec.errors import quoted
from treevec.scoring import BIN_WIDTH, Score
from treevec.tree import Tree, leaves

_MOST_LISTED = 20


def share(part: int, whole: int) -> str:
    """Such as "999 (99.90%)", rounded down so that 100% means all."""
    return f"{part:,} ({10_000 * part // max(whole, 1) / 100:.2f}%)"


def score_fields(score: Score) -> dict[str, Any]:
    return {"trees": score.trees, "whole": score.whole, "error": score.error}


def bin_fields(score: Score) -> list[dict[str, Any]]:
    return [
        {"min_nodes": max(start, 1), "max_nodes": start + BIN_WIDTH - 1, **score_fields(part)}
        for start, part in score.by_size().items()
    ]


def bin_table(score: Score) -> Iterator[str]:
    """The same as lines of a table."""
    yield f"{'nodes':>11} {'trees':>9} {'whole':>9} {'1 - F':>9}"
    for row in bin_fields(score):
        nodes = f"{row['min_nodes']}-{row['max_nodes']}"
        yield f"{nodes:>11} {row['trees']:>9,} {row['whole']:>9,} {row['error']:>9.3%}"


def failure_fields(outcome: Outcome, codec: Codec | None = None) -> dict[str, Any]:
    """The trees that failed and their origins, for `--json`; with a codec, the first few causes."""
    origins = [origin and origin._asdict() for origin in outcome.origins]
    fields: dict[str, Any] = {"failed": outcome.failed, "origins": origins}
    if codec is not None:
        examples = outcome.examples
        fields["causes"] = [{"tree": n, "cause": _cause(outcome, codec, t)} for n, t, _ in examples]
    return fields


def say_failures(outcome: Outcome, codec: Codec) -> None:
    """Name the trees that did not come back, and say why for the first few."""
    if not outcome.failed:
        return
    how = "" if outcome.noisy else " exactly"
    say(f"{count(len(outcome.failed), 'tree')} did not come back{how}: {listed(outcome.failed)}")
    for index, tree, result in outcome.examples:
        state = ", whole but inexact" * bool(result and result.tree == tree)
        say(f"  tree {index}{_place(tree)}, {quoted(' '.join(leaves(tree)), 40)}{state}")
        say(f"    {_cause(outcome, codec, tree)}")


def say_inexact_rows(outcome: Outcome, codec: Codec, is_own: bool) -> None:
    """The same without the originals. `is_own` says that the file names this codec."""
    say(f"Not exact, and given as the best tree found: {listed(outcome.failed)}")
    for (index, tree, result), rows in zip(outcome.examples, outcome.vectors, strict=True):
        assert result is not None
        say(f"  row {index}{_place(tree)}, residual {result.residual:.2g}")
        if len(rows) > 1:
            say("    parts: some are missing, changed or another tree's. Encode the tree again")
        else:
            say(f"    {codec._why_inexact(rows, result, is_own)}")


def _cause(outcome: Outcome, codec: Codec, tree: Tree) -> str:
    if not (outcome.noisy or outcome.effort_was_set):
        return codec._why_lost(tree)
    cause = codec.diagnose(tree)
    if not cause.startswith("none"):
        return cause
    if outcome.noisy:
        return "noise: it comes back from a clean vector. Use a larger dim, or dim auto"
    return "effort: it comes back with the default effort"


def listed(numbers: list[int]) -> str:
    """Numbers of trees or rows, as many as a person will read."""
    more = len(numbers) - _MOST_LISTED
    rest = f" and {more:,} more, which --json lists" if more > 0 else ""
    return f"{', '.join(map(str, numbers[:_MOST_LISTED]))}{rest} (counted from 0)"


def _place(tree: Tree) -> str:
    return f", {tree.origin}" if tree.origin else ""
