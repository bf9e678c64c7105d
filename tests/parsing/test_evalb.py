import pytest

from treevec import Tree, TreevecError, loads
from treevec.parsing import score_brackets
from treevec.parsing.treebank import split_words, with_words

GOLD = "(S (NP (D the) (N dog)) (VP (V gave) (PRT (R up))) (. .))"


@pytest.mark.parametrize(
    ("parsed", "brackets", "matched"),
    [
        (GOLD, 4, 4),
        (f"(TOP {GOLD})", 4, 4),
        ("(S (NP-SBJ=1 (X the) (X dog)) (VP (V gave) (ADVP (R up) (. .))))", 4, 4),
        ("(S (NP (D the) (N dog)) (NP (-NONE- *)) (VP (V gave) (PRT (R up))) (X (. .)))", 4, 4),
        ("(S (NP (NP (D the) (N dog))) (VP (V gave) (PRT (R up))) (. .))", 5, 4),
        ("(S (D the) (NP (N dog)) (XP (V gave) (R up)) (. .))", 3, 1),
    ],
)
def test_evalbs_conventions(parsed, brackets, matched):
    score = score_brackets(loads(GOLD), loads(parsed))
    assert (score.precision, score.recall) == (100 * matched / brackets, 100 * matched / 4)
    assert score.f1 == 200 * matched / (brackets + 4)
    assert score.exact == (100 if brackets == matched == 4 else 0)


def test_brackets_are_pooled_over_sentences():
    score = score_brackets(loads(GOLD + "(NP (N a))"), loads(GOLD + "(VP (N a))"))
    assert (score.sentences, score.f1, score.exact) == (2, 80, 50)


@pytest.mark.parametrize("parsed", [GOLD, GOLD + "(NP (N cats))"])
def test_lists_that_do_not_line_up_are_refused(parsed):
    with pytest.raises(TreevecError, match="tree 1"):
        score_brackets(loads(GOLD * 2), loads(parsed))


def test_words_come_apart_and_go_back():
    [tree] = loads("(S (-LRB- -LRB-) (NP-SBJ (NN-TL a) b) (SBAR (S (-NONE- *T*))))")
    skeleton, words = split_words(tree)
    assert ([skeleton], words) == (loads("(S -LRB- (NP NN-TL XX))"), ["-LRB-", "a", "b"])
    assert [with_words(skeleton, "(ab")] == loads("(S (-LRB- -LRB-) (NP (NN-TL a) (XX b)))")
    assert split_words(Tree("S", [Tree("-NONE-", [Tree("*")])])) is None


@pytest.mark.parametrize("ending", ["", "(. !)", "(: (X (, -)) ('' ''))"])
def test_punctuation_goes_before_words_are_compared(ending):
    assert score_brackets(loads(GOLD), loads(GOLD.replace("(. .)", ending))).exact == 100


@pytest.mark.parametrize("retagged", [GOLD.replace("(. .)", "(N .)"), GOLD.replace("(D ", "(, ")])
def test_the_gold_tags_say_what_is_punctuation(retagged):
    with pytest.warns(UserWarning, match="1 parses disagree with the gold trees"):
        assert score_brackets(loads(GOLD), loads(retagged)).exact == 100


def test_a_sentence_of_punctuation_alone_is_not_scored():
    score = score_brackets(loads(GOLD + "(X (. .))"), loads("(X (D the) dog gave up) (X (. .))"))
    assert (score.sentences, score.exact) == (1, 0)
