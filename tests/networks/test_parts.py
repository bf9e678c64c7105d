import itertools
import math
import time

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from treevec import TreevecError
from treevec.networks import training
from treevec.networks.calibration import Calibration
from treevec.networks.stepwise import SpanEnds
from treevec.networks.words import Words


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("pay $99, now!", "pay $ 99 , now !"),
        ("six o'clock", "six o ' clock"),
        ("1,200.50 at 5pm.", "1,200.50 at 5 pm ."),
        ("播放周杰伦abc", "播 放 周 杰 伦 abc"),
        ("เล่นดี", "เ ล่ น ดี"),
        ("किताब पढ़ो", "किताब पढ़ो"),
        ("cafe\u0301\u00a0ok 👍🏽", "cafe\u0301 ok 👍🏽"),
    ],
)
def test_splitting(text, words):
    assert Words.split(text).words == tuple(words.split(" "))


@given(st.text())
def test_splitting_loses_nothing_but_blanks(text):
    words = Words.split(text)
    assert "".join("".join(words.words).split()) == "".join(text.split())
    assert [words.typed(place, place) for place in range(len(words))] == list(words.words)


def test_replacing_a_span_gives_what_splitting_the_new_text_would():
    replaced = Words.split("pay $9, now").replaced((1, 2), Words.split("a ten-euro  note!"), (1, 4))
    assert replaced == Words.split("pay ten-euro  note, now")


def test_a_span_s_ends_sum_to_one_and_stop_where_it_may_not_go_on():
    may_go_on = torch.tensor([[False, True, True, False, True]])
    chances = SpanEnds(4)(torch.randn(1, 5, 4), may_go_on).exp()[0]
    torch.testing.assert_close(chances.sum(1), torch.ones(5))
    assert (chances[1] > 0).tolist() == [False, True, True, False, False]


def test_calibration_finds_how_much_too_sure_a_network_is():
    random = np.random.default_rng(0)
    odds = random.uniform(-6, 8, 4000)
    right = random.random(4000) < 1 / (1 + np.exp(1 - odds / 3))
    fitted = Calibration.fitted(-np.log1p(np.exp(-odds)), right)
    assert fitted == pytest.approx((1 / 3, -1), abs=0.08)
    assert Calibration(1, 0).confidence(math.log(0.8)) == pytest.approx(0.8)


def test_the_rate_falls_to_zero_by_the_time_limit_and_lines_say_so(monkeypatch, capsys):
    clock, network, rates = itertools.count(), torch.nn.Linear(1, 1), []
    monkeypatch.setattr(time, "monotonic", lambda: next(clock))
    trainer = training.Trainer(network, steps=1000, rate=1.0, weight_decay=0, seconds=40)

    def losses():
        while True:
            before = network.weight.item()
            yield network.weight.sum()
            rates.append(before - network.weight.item())  # Adam moves by its rate

    trainer.run(losses(), progress=True)
    assert (trainer.taken, max(rates) > 0.8, rates[-1] < 0.06) == (40, True, True)
    lines = capsys.readouterr().err.splitlines()
    assert (len(lines), lines[-2][:26]) == (5, "Training: 100% after 40 s,")
    assert lines[-1] == "The time limit allowed 40 of 1,000 steps"
    assert "after 10 s, about 30 s left" in lines[0]


def test_nan_stops_training():
    network = torch.nn.Linear(1, 1)
    with pytest.raises(TreevecError, match="NaN or infinity at step 1"):
        training.Trainer(network, 5, 1.0, 0).run([network.weight.sum() * math.nan], False)
