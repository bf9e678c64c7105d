"""Intents and slots in square brackets."""

import pytest

from treevec import Tree, TreevecError, dumps, loads

LINE = "[IN:ADD_NOTE ok , [SL:TEXT [IN:GET_PET Ana 's owl (tame) ; ] ] [SL:NOW ] ]\n"


def test_words_are_leaves_and_the_line_comes_back():
    [tree] = loads(LINE)
    labels = "IN:ADD_NOTE ok , SL:TEXT IN:GET_PET Ana 's owl (tame) ; SL:NOW"
    assert tree == Tree.from_preorder(labels.split(), [4, 0, 0, 1, 5, 0, 0, 0, 0, 0, 0])
    assert dumps(tree, format="top") == LINE


@pytest.mark.parametrize(
    "line", ["[IN:A in:Oslo sl:x [SL:B ] ]", "[in:a IN:x [sl:b ] ]", "[A [B ] B ]"]
)
def test_words_and_empty_brackets_stay_apart(line):
    assert dumps(loads(line, format="top"), format="top") == f"{line}\n"


def test_it_is_not_read_as_terms():
    with pytest.raises(TreevecError, match="TOP's brackets"):
        loads(LINE, format="terms")
    assert loads("f([in:a, sl:b], '[IN:A b ]')", format="terms")


@pytest.mark.parametrize(
    "text",
    [
        "[IN:A b [SL:C d]]",
        "[ IN:A b[ SL:C d ] ]",
        "# note\n[IN:A b\n  [SL:C d ]\n]\n",
        "  [IN:A\tb [SL:C d ] ]  ",
    ],
)
def test_layout_changes_nothing(text):
    assert loads(text) == loads("(IN:A b (SL:C d))")


@pytest.mark.parametrize("text", ["[IN:A ]", "[IN:A]", "[in:a b, c ]", "[IN:A (b,c); ]"])
def test_it_is_not_taken_for_json_or_newick(text):
    assert loads(text) == loads(text, format="top")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("[IN:A [SL:B c ]", r"1 '\[' open"),
        ("[IN:A c ] ]", "closes nothing"),
        ("wake me\t[IN:A c ]", "'wake' is outside"),
        ("[IN:A SL:B ]", "looks like a label"),
        ("[IN:A [ ] ]", "no label"),
        ("[IN:A\u00a0b\u00a0]", "no-break"),
    ],
)
def test_a_bad_line_is_named_and_costs_only_itself(line, cause):
    text = f"[IN:X ]\n{line}\n[IN:Y ]\n"
    with pytest.raises(TreevecError, match=f"line 2: .*{cause}"):
        loads(text)
    assert loads(text, skip_bad=True) == [Tree("IN:X"), Tree("IN:Y")]


def test_real_parses_are_detected_and_come_back(shared):
    rows = (shared / "data/pairs/top/dev.tsv").read_text("utf-8").splitlines()[1:]
    for line in (row.split("\t")[2] for row in rows[::5]):
        assert dumps(loads(line), format="top") == f"{line}\n"
