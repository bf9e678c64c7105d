import json
import subprocess
import sys
from pathlib import Path

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from treevec.parsing import tokenize

CASES = Path(__file__).parents[3] / "shared" / "inputs" / "word-cases.jsonl"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("The dog didn't bark.", "The dog did n't bark ."),
        (
            "Ana\u2019s \u201cbig\u201d (Rex) can\u2019t.",
            "Ana \u2019s \u201c big \u201d ( Rex ) ca n\u2019t .",
        ),
        ("He said \"no\", ''twice''...", "He said \" no \" , '' twice '' ..."),
        ("O'Neil's dogs' I'LL cannot gonna", "O'Neil 's dogs ' I 'LL can not gon na"),
        ("It cost $3.50, Mr. Li.", "It cost $ 3.50 , Mr. Li ."),
        ("£1,200 or 5€ or US$7, -3.5% at 10:30", "£ 1,200 or 5 € or US$ 7 , -3.5 % at 10:30"),
        ("(see http://a.org/b_(c)?d=1&e#f).", "( see http://a.org/b_(c)?d=1&e#f ) ."),
        ("At www.a.org, or t.co/Ab1!", "At www.a.org , or t.co/Ab1 !"),
        ("<a.b+c@d-e.co.uk>, a@b.org.", "< a.b+c@d-e.co.uk > , a@b.org ."),
        ("RT @a_b: #été #2nd, #1 C++", "RT @a_b : #été #2nd , # 1 C++"),
        ("so sad:( ;-) :D <3 ^_^ Note:Dogs", "so sad :( ;-) :D <3 ^_^ Note : Dogs"),
        ("ok👍🏽👩\u200d🔬❤\ufe0f🇫🇷🇯🇵yes", "ok 👍🏽 👩\u200d🔬 ❤\ufe0f 🇫🇷 🇯🇵 yes"),
        ("hm :o :3 (: >:( 8-) \\o/ -.- (a): at 1:3", "hm :o :3 (: >:( 8-) \\o/ -.- ( a ) : at 1:3"),
        (
            "At a.b.org:8080/c, A.com?d=1\u2014or a.org/e。",
            "At a.b.org:8080/c , A.com?d=1 \u2014 or a.org/e 。",
        ),
        (
            "dog\u200c, cat\u200d Auf\u200clage",
            "dog , cat Auf\u200clage",
        ),
        ("GEN. Li, U.S.-based since '04", "GEN. Li , U.S.-based since '04"),
        ("wait…what\u2014no--yes", "wait … what \u2014 no -- yes"),
        ("\ufeffa\u200bb\u200e c\u00a0d\u2060 co\u00adop", "a b c d co\u00adop"),
        ("It ran. it fell.Then Amazon.com won.", "It ran . it fell . Then Amazon.com won ."),
        ("J. Li, e.g. at No. 5 in the U.S.", "J. Li , e.g. at No. 5 in the U.S."),
        ("No. So did I. Try plan B.", "No . So did I . Try plan B ."),
        ("1. well-known and/or AT&T <b>", "1. well-known and/or AT&T <b>"),
        ("cafe\u0301 किताब 猫が好き。", "cafe\u0301 किताब 猫が好き 。"),
    ],
)
def test_words_are_split_as_in_treebanks_and_kept_as_typed(text, words):
    assert tokenize(text) == words.split(" ")


@given(st.text() | st.text("an't.:/@#-1 )wU"))
def test_nothing_is_lost_but_blanks(text):
    def seen(text):
        return regex.sub(r"[\s\p{Cf}]", "", text)

    assert seen("".join(tokenize(text))) == seen(text)


def test_without_the_extras_it_imports_and_names_the_one_to_install():
    hidden = "import sys; sys.modules.update(regex=None, torch=None)"
    program = f"{hidden}; import treevec.cli.parse; treevec.parsing.tokenize('a')"
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert 'regex is not installed: run pip install ".[text]"' in ended.stderr


@pytest.mark.skipif(not CASES.exists(), reason="needs the shared inputs")
def test_the_shared_cases():
    cases = [json.loads(line) for line in CASES.read_text().splitlines()]
    assert [tokenize(case["text"]) for case in cases] == [case["words"] for case in cases]
