import json
from datetime import datetime

import pytest

from treevec import Tree, loads
from treevec.learning.grammar import derivation, induction
from treevec.learning.grammar.conversions import with_conversions
from treevec.learning.grammar.copying import Copier, Pattern
from treevec.learning.grammar.derivation import Derivation, Unwritable
from treevec.learning.grammar.rules import Grammar
from treevec.learning.sources import checked_sources

NOW = datetime(2026, 3, 2)


def said(text):
    return checked_sources([text], NOW)[0]


def induced_grammar(pairs):
    return induction.induced_grammar(pairs, with_conversions(Copier.of(pairs), pairs))


CALLS = [
    f'{verb} {song} at {level} => {{"do": "{name}", "song": "{song}", "level": "{level}"}}'
    for verb, name in (("play", "start"), ("put on", "start"), ("queue", "add"))
    for level in ("low", "high")
    for song in (f"hey {verb[:2]}{level}{number}" for number in range(5))
]


@pytest.fixture(scope="module")
def grammar(pairs_of):
    return induced_grammar(pairs_of(CALLS, "json"))


@pytest.mark.parametrize(
    ("text", "label", "pattern"),
    [
        ("play hey  jude now", "hey  jude", ("", "typed", "")),
        ("it costs $99", "99", ("", "typed", "")),
        ("at six o'clock", '"o\'clock"', ('"', "typed", '"')),
        ("in Virginia?", "'virginia'", ("'", "lower", "'")),
        ("to New York", "en.city.new_york", ("en.city.", "snake", "")),
        ("播放周杰伦的歌", "周杰伦", ("", "typed", "")),
    ],
)
def test_a_span_is_copied_as_typed_or_by_a_pattern(text, label, pattern):
    copier, source = Copier([Pattern(*pattern)], {}), said(text)
    [span] = copier.spans(copier.index(source), label, 0)
    assert copier.label(source, span, 0) == label


def test_patterns_and_stems_come_from_the_pairs():
    rows = [("Ohio baked", "'ohio'", "bake"), ("Utah lended", "'utah'", "lend")]
    copier = Copier.of([(said(s), Tree("f", [Tree(a), Tree(b)])) for s, a, b in rows])
    assert set(copier.patterns) == {("", "typed", ""), ("'", "lower", "'"), ("", "stem", "")}
    stem, source = copier.patterns.index(("", "stem", "")), said("baking lent jumped")
    assert [copier.label(source, (at, at), stem) for at in range(3)] == ["bake", "lend", "jumped"]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ('"do": "add", "song": "let it be", "level": "low"', None),
        ('"do": "start", "song": "be", "level": "high"', None),  # a closed label needs no word
        ('"do": "add", "song": "be", "level": "loud"', derivation.CLOSED_PLACE),
        ('"do": "add", "song": "start", "level": "low"', derivation.CLOSED_PLACE),
        ('"do": "add", "song": "help", "level": "low"', derivation.NEW_LABEL),
        ('"do": "add", "loud": "be", "level": "low"', derivation.NEW_LABEL),
        ('"do": "add", "song": "be"', derivation.NEW_ARITY),
    ],
)
def test_closed_places_open_places_and_arities(grammar, pairs_of, call, cause):
    [pair] = pairs_of([f"let it be low or loud => {{{call}}}"], "json")
    if cause is None:
        assert Derivation.of(grammar, *pair).tree == pair[1]
    else:
        with pytest.raises(Unwritable, match=cause):
            Derivation.of(grammar, *pair)


def test_a_function_needs_no_trigger_word_and_is_never_made_up(pairs_of):
    names = ["largest", "count", "size", "area"]
    lines = [
        f"{'largest' if n == 'largest' else 'what'} x{i} => {n}(x{i})" for i, n in enumerate(names)
    ]
    grammar = induced_grammar(pairs_of(lines))
    Derivation.of(grammar, *pairs_of(["biggest y => largest(y)"])[0])
    with pytest.raises(Unwritable):
        Derivation.of(grammar, *pairs_of(["biggest y => biggest(y)"])[0])


def test_a_grammar_survives_json(grammar):
    assert Grammar.restored(json.loads(json.dumps(grammar.stored(), default=sorted))) == grammar


def test_a_place_where_parents_are_copied_takes_a_new_one():
    def pair(parent, child):
        source = said(f"{parent} {child} x")
        return source, Tree("call", [Tree(parent, [Tree(child, [Tree("x")])])])

    grammar = induced_grammar([pair("ab"[n % 2], f"name{n}") for n in range(200)])
    assert Derivation.of(grammar, *pair("c", "other")).tree == pair("c", "other")[1]


@pytest.mark.parametrize(
    ("shown", "text", "labels"),
    [
        ({"add 4": "4", "add 12": "12"}, "add seven hundred and twenty", ["720"]),
        ({"pay $4": "4", "pay 2.5": "2.5"}, "pay $.50, $1,250 or \u221247", ["0.5", "1250", "-47"]),
        ({"10 minutes": "10", "5 minutes": "5"}, "2 hours", ["120"]),
        ({"10 minutes": "600", "5 seconds": "5"}, "half an hour", ["1800"]),
        ({"at 17:30": '"17:30"', "at 5 pm": '"17:00"'}, "at 4:07 am", ['"04:07"']),
        ({"tomorrow": '"2026-03-03"', "May 1": '"2026-05-01"'}, "on Friday", ['"2026-03-06"']),
        ({"sum 61,72": "[61, 72]", "sum 3,4,5": "[3, 4, 5]"}, "sum 100,200", ["100", "200"]),
        ({"agent 007": '"007"', "agent 12": '"12"', "agent 99": '"99"'}, "agent 008", []),
        (
            {f"to {n}": str(n) for n in range(5)} | {f"to max{end}": "100" for end in ".!?"},
            "max or 7",
            ["7", "100"],
        ),
    ],
)
def test_training_finds_the_conversion_that_explains_a_place(shown, text, labels):
    pairs = [(said(words), loads(f'{{"x": {value}}}')[0]) for words, value in shown.items()]
    copier = induced_grammar(pairs).copier
    patterns, source = (
        filter(copier.converts, range(len(copier.patterns))),
        copier.parted(said(text)),
    )
    assert [label for p in patterns for label in copier.values(source, p).values()] == labels


def test_a_number_that_no_word_gives_cannot_be_written(pairs_of):
    grammar = induced_grammar(pairs_of([f"add {n % 3} => add({n % 3})" for n in range(60)]))
    Derivation.of(grammar, *pairs_of(["add nine => add(9)"])[0])
    with pytest.raises(Unwritable):
        Derivation.of(grammar, *pairs_of(["add some => add(2)"])[0])


def test_runs_of_equal_letters_are_found_word_by_word():
    index = Copier([], {}).index(said(" ".join(["a" * 9999] * 10)))
    assert index.like("a" * 2 * 9999) == [(at, at + 1) for at in range(9)]


def test_one_odd_pair_does_not_make_numbers_into_items_of_a_list(pairs_of):
    pairs = pairs_of([*(f"pay {n} => pay({n})" for n in range(60)), "pay 61,72 => pay(61)"])
    assert with_conversions(Copier.of(pairs), pairs).conversions == ("number",)
