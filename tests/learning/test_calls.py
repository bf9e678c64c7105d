"""The guide's example, trained once."""

import json
import pickle
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pytest

import treevec
from treevec import TreevecError
from treevec.learning import Transducer, read_pairs

pytest.importorskip("torch")
pytest.importorskip("jsonschema")

EXAMPLE = Path(__file__).parents[2] / "examples" / "assistant"
LATER = datetime(2027, 6, 10)


@pytest.fixture(scope="module")
def model():
    pairs = read_pairs(EXAMPLE / "chat.jsonl")
    model = Transducer(tools=EXAMPLE / "tools.json", steps=200, device="cpu")
    return model.fit(pairs.sources, pairs.trees, now=datetime(2026, 3, 2))


def answer(model, request):
    [result] = model.predict([request], now=LATER)
    return [(call["name"], call["arguments"]) for call in result.calls], result


@pytest.mark.parametrize(
    ("request_", "calls"),
    [
        ("set an alarm for 4:07 am", [("set_alarm", {"time": "04:07"})]),
        ("wake me at 9:41 pm tomorrow", [("set_alarm", {"time": "21:41", "date": "2027-06-11"})]),
        ("set a timer for ninety-one minutes", [("start_timer", {"seconds": 5460})]),
        ("start a timer for an hour and a half", [("start_timer", {"seconds": 5400})]),
        (
            "play yellow submarine and unlock the back door",
            [("play", {"song": "yellow submarine"}), ("unlock", {"door": "back"})],
        ),
        ("tell me a story", []),
        ("my neighbour owns a blue van", []),
    ],
)
def test_new_values_several_calls_and_none(model, request_, calls):
    assert answer(model, request_)[0] == calls


@pytest.mark.parametrize(
    ("request_", "arguments", "reason"),
    [
        ("dim the hall to 150 percent", {"room": "hall"}, "'brightness' must be at most 100"),
        ("turn the hall light mauve", {"room": "hall"}, "'mauve' is left out"),
        ("unlock the door", {}, "'door' is needed"),
    ],
)
def test_no_value_is_invented_or_swapped(model, request_, arguments, reason):
    [(_, found)], result = answer(model, request_)
    assert (found, result.confidence <= 0.5) == (arguments, True)
    assert reason in " ".join(result.reasons)


@pytest.mark.parametrize(
    ("request_", "reason"),
    [
        ("do not unlock the front door", "'not' may mean"),
        ("please don\u2019t unlock the front door", '"don\'t" may mean'),
        ("did I unlock the front door", "'did' may ask about"),
        ("cancel the timer for 5 minutes", "'cancel' may ask to undo"),
        ("tell me whether you unlocked the front door", "'whether' may ask about"),
        ("try cancelling the timer for 5 minutes", "'cancelling' may ask to undo"),
        ("start a timer for 5 minutes, 3 times", "leaves out '3'"),
    ],
)
def test_it_does_not_act_on_the_opposite(model, request_, reason):
    calls, result = answer(model, request_)
    assert not calls or (result.confidence <= 0.5 and reason in " ".join(result.reasons))


def test_a_plain_request_is_confident(model):
    _, result = answer(model, "unlock the front door")
    assert (result.confidence > 0.9, result.reasons) == (True, ())


def test_a_pickle_keeps_the_tools_and_the_values(model):
    requests = ["dim the hall to 150 percent", "wake me at 6 am on Friday", ""]
    copy = pickle.loads(pickle.dumps(model))
    assert copy.predict(requests, now=LATER) == model.predict(requests, now=LATER)


def test_exported_it_answers_on_an_open_pipe_without_torch(model, tmp_path):
    pytest.importorskip("onnxruntime")
    assert model.export(tmp_path / "small", read_pairs(EXAMPLE / "chat.jsonl").sources[:50]) > 0.95
    program = "import sys; sys.modules['torch'] = None; from treevec.cli.main import main; main()"
    options = ["transduce", "run", "-", "--model", tmp_path / "small", "--now", "2027-06-10T09:00"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", program, *options], **pipes) as process:
        answers = []
        for line in "wake me at 6:10 am tomorrow", "":
            print(line, file=process.stdin, flush=True)
            answers.append(json.loads(process.stdout.readline()))
    assert answers[0]["calls"][0]["arguments"] == {"time": "06:10", "date": "2027-06-11"}
    assert answers[1] == {"calls": [], "confidence": 0, "reasons": ["there are no words"]}
    assert process.returncode == 0


def calls_of(name, rows):
    calls = [[{"name": name, "arguments": arguments}] for arguments in rows.values()]
    return list(rows), treevec.loads("\n".join(map(json.dumps, calls)), format="json")


def test_a_word_that_stands_for_no_known_choice_is_not_taken_for_one():
    codes = {"French": "fr", "German": "de", "Dutch": "nl"}
    rows = {f"say w{n} in {word}": {"to": codes[word]} for word in codes for n in range(6)}
    model = Transducer(steps=25).fit(*calls_of("translate", rows))
    known, unknown = model.predict(["say hi in German", "say hi in Klingon"])
    assert [each.calls[0]["arguments"] for each in (known, unknown)] == [{"to": "de"}, {}]
    assert "'Klingon'" in " ".join(unknown.reasons)


@pytest.mark.parametrize(("flag", "said"), [("shared_ride", "sharing"), ("pool", "shared")])
def test_a_flag_that_every_example_sets_is_not_set_unsaid(flag, said):
    verbs = ["call", "book", "get"] * 3
    rows = {
        f"{verb} a shared cab for {n}": {flag: True, "seats": n} for n, verb in enumerate(verbs)
    }
    model = Transducer(steps=10).fit(*calls_of("get_ride", rows))
    asked, silent = model.predict([f"call a {said} cab for 3", "call a cab for 3"])
    assert [each.calls[0]["arguments"].get(flag) for each in (asked, silent)] == [True, None]
    assert f"no words give a value for '{flag}'" in silent.reasons


def test_dates_that_a_wrong_now_leaves_unexplained_are_not_recalled(capsys):
    rows = {f"{verb} tomorrow": {"on": "2019-03-02"} for verb in ("go", "leave", "fly")}
    [result] = Transducer(steps=5).fit(*calls_of("go", rows)).predict(["go tomorrow"])
    assert "2019" not in str(result.calls)
    assert "Left out 3 values" in capsys.readouterr().err


def test_a_call_that_breaks_its_schema_is_refused_before_training():
    trees = treevec.loads('[]\n{"name": "unlock", "arguments": {"door": "cat"}}', format="json")
    with pytest.raises(TreevecError, match=r"tree 1: its call of 'unlock' breaks the schema"):
        Transducer(tools=EXAMPLE / "tools.json").fit(["hi", "unlock the cat door"], trees)
