import decimal
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from treevec.learning.values import CONVERSIONS, language_of, values_in
from treevec.networks.words import Words

NOW = datetime(2027, 6, 10, 9, 0)  # a Thursday

CASES = """
en | number | pay $1,250 or .50 or $.75 | 1250; 0.5; 0.75
en | number | +55 and \u221247 and -3 or 5-7 | 55; -47; -3; 5; 7
en | number | 08 x777 3rd 1.50 1.250,5 1,25,000 | 8; 777; 3; 1.5; 1250.5; 125000
en | number | 61,72 or 1.2.3 |
en | number | \u0664\u0662 or 1\u202f000 or -$5 | 42; 1000; -5
en | number | 12345678901234567890123456789012 | 12345678901234567890123456789012
en | number | seven hundred and twenty dollars, Twenty-one or a hundred | 720; 21; 100
en | number | two point five, point five, minus four | 2.5; 0.5; -4
en | number | 10 minus 4, or 5 degrees below zero | 10; 4; -5
en | number | 1.5 million, $5k, two dozen, a dozen, half a dozen | 1500000; 5000; 24; 12; 6
en | number | one and a half, 1 1/2, 2½, 2/3, half | 1.5; 1.5; 2.5; 0.666667; 0.5
en | number | half a million, two and a half thousand | 500000; 2500
en | number | twelve dollars and five cents | 12.05
en | number | oh no, it is 5 o'clock | 5
en | decimal comma | 3,5 or 1.250 | 3.5; 1250
en | hundredths | 35% | 0.35
en | hundreds | $12.50 | 1250
en | item | -61,72 and 1,250 | -61; 72; 1; 250
en | time | 4:07 am, 4:07pm, 12 a.m., 12:30 PM, 18:15 | 04:07; 16:07; 00:00; 12:30; 18:15
en | time | half past 5 in the evening | 17:30
en | time | a quarter to 12 in the morning, quarter to 1 pm | 11:45; 12:45
en | time | ten past six, 7 minutes to noon, half five | 06:10; 11:53; 05:30
en | time | six forty-five pm, four oh seven, 6.30pm, 630 pm | 18:45; 04:07; 18:30; 18:30
en | time | from 5 to 7 pm | 05:00; 19:00
en | time | 2 at night, evening 6:30, 12 o'clock at night | 02:00; 18:30; 00:00
en | time | tonight at 8, or 7 tomorrow evening | 20:00; 19:00
en | time | noon, midnight, at 1800, in 20 minutes | 12:00; 00:00; 18:00; 09:20
en | time | March 3 5 pm | 17:00
en | time | 25:00 or 7:75 or 13:99 pm |
en | time pm | at 5, at 5 am, at 05:30, at 12 | 17:00; 05:00; 05:30; 12:00
en | time, seconds | 1:02:03 pm | 13:02:03
en | time, 12-hour | 00:05 | 12:05 AM
en | date | today, tomorrow, the day after tomorrow | 2027-06-10; 2027-06-11; 2027-06-12
en | date | Monday, this Thursday, next Thursday | 2027-06-14; 2027-06-10; 2027-06-17
en | date | last Thursday or Tuesday next week | 2027-06-03; 2027-06-15
en | date | March 3rd or the twenty-second of June | 2028-03-03; 2027-06-22
en | date | the 9th or the 31st or Feb 29 | 2027-07-09; 2027-07-31; 2028-02-29
en | date | the 2nd of this month or the 2nd of next month | 2027-06-02; 2027-07-02
en | date | Fri, Dec. 3, 2021 or 2030-01-02 | 2021-12-03; 2030-01-02
en | date | 3/4/2028 or 25/12/27 or 7/4 | 2028-03-04; 2027-12-25; 2027-07-04
en | date | in three days, two weeks ago, in a month | 2027-06-13; 2027-05-27; 2027-07-10
en | date | a week from Friday or 3 days from now | 2027-06-18; 2027-06-13
en | date | February 30 or 2027-13-01 or in 99999 years or you may |
en | date | the second floor in a second | 2027-07-02; 2027-06-10
en | date past | Monday or December 1 | 2027-06-07; 2026-12-01
en | date this year | March 3 | 2027-03-03
en | date next week | next Friday | 2027-06-18
en | date day first | 3/4/2028 | 2028-04-03
en | datetime | tomorrow at 5pm or 8 am on July 4 | 2027-06-11T17:00:00; 2027-07-04T08:00:00
en | datetime | 8 am or 10 am | 2027-06-11T08:00:00; 2027-06-10T10:00:00
en | datetime | on Friday remind me to call at noon | 2027-06-11T12:00:00
en | datetime | in 2 days at 5 pm | 2027-06-12T17:00:00
en | datetime | 2027-07-01T08:30 or in an hour | 2027-07-01T08:30:00; 2027-06-10T10:00:00
en | minutes | half an hour; an hour and a half; 1h30; 90s | 30; 90; 90; 1.5
en | minutes | 2 hours and 5 mins; three quarters of an hour | 125; 45
en | minutes | one and a half hours; a 10-minute timer; 2 months | 90; 10
en | seconds | a thirty second timer, 5 minutes, 10 minutes | 30; 300; 600
en | months | a year and a half | 18
en | iso duration | 1 day, 2 hours and 30 seconds; 2 years | P1DT2H30S; P2Y
de | number | einundzwanzig, 1.250,5 oder 3,5 oder 3.5 | 21; 1250.5; 3.5; 3.5
de | time | halb acht, Viertel vor neun abends, 18 Uhr 30 | 07:30; 20:45; 18:30
de | date | übermorgen, 3. März, 4.7.2028 | 2027-06-12; 2028-03-03; 2028-07-04
de | date | vor drei Tagen, nächsten Montag | 2027-06-07; 2027-06-14
de | minutes | eine halbe Stunde oder anderthalb Stunden | 30; 90
fr | time | sept heures et demie du soir, 18h30, midi moins le quart | 19:30; 18:30; 11:45
fr | date | le premier mai, lundi prochain, dans 2 jours | 2028-05-01; 2027-06-14; 2027-06-12
es | time | a las siete y media de la tarde, ocho menos diez | 19:30; 07:50
es | date | el 3 de marzo de 2030 a las 8 de la mañana | 2030-03-03
nl | time | half acht of vijf over half acht | 07:30; 07:35
ru | date | завтра или 3 марта | 2027-06-11; 2028-03-03
ja | datetime | 7月4日の午後3時半 | 2027-07-04T15:30:00
"""


@pytest.mark.parametrize("case", CASES.strip().splitlines())
def test_values(case):
    language, conversion, text, expected = (cell.strip() for cell in case.split("|"))
    values = values_in(Words.split(text), NOW, language, [conversion])
    assert "; ".join(value.text for value in sorted(values, key=lambda v: v.first)) == expected


@pytest.mark.parametrize(
    ("words", "spans"),
    [
        (Words.split("send $.50, -4 and 1,2"), [(2, 3), (5, 6), (8, 8), (8, 8)]),
        (Words(("61", ",", "72"), "61,72", (0, 2, 3)), [(0, 0), (2, 2)]),
        (Words.given(["send", "$.50", "twenty", "one"]), [(1, 1), (2, 3)]),
    ],
)
def test_a_span_holds_the_whole_number(words, spans):
    assert [(v.first, v.last) for v in values_in(words, NOW, "en", ["item"])] == spans


def test_the_caller_s_decimal_context_changes_nothing():
    with decimal.localcontext(prec=2):
        assert values_in(Words.split("12345"), NOW, "en", ["number"])[0].text == "12345"


@pytest.mark.parametrize(
    ("language", "texts"),
    [
        ("en", ["play mars", "1,250"]),
        ("en", ["wake me tomorrow at seven", "book two seats for Friday"]),
        ("de", ["weck mich morgen um sieben", "zwei Plätze für Freitag"]),
        ("es", ["despiértame mañana a las siete", "dos plazas para el viernes"]),
    ],
)
def test_language(language, texts):
    assert language_of(map(Words.split, texts)) == language


PIECES = sorted({word for case in CASES.splitlines() for word in Words.split(case).words})


@settings(max_examples=150, deadline=None)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=8), st.sampled_from([" ", ""]))
def test_any_words_give_spans_within_them(pieces, between):
    words = Words.split(between.join(pieces))
    for language in ("en", "fr"):
        for value in values_in(words, NOW, language):
            assert 0 <= value.first <= value.last < len(words)
            assert value.conversion in CONVERSIONS
