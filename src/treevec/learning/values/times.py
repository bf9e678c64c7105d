"""Durations, clock times and dates."""

import re
from calendar import monthrange
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from decimal import Decimal
from typing import NamedTuple

from treevec.learning.values.numbers import AMOUNTS, DIGITS, amount
from treevec.learning.values.phrases import MONTHS, SECONDS
from treevec.learning.values.tokens import Found, Tokens

UNITS = {"millisecond": Decimal("0.001")} | {unit: Decimal(n) for unit, n in SECONDS.items()}


class Duration(NamedTuple):
    """Months have no fixed length, so they are counted apart."""

    months: Decimal
    seconds: Decimal

    def after(self, start: datetime, sign: int) -> datetime:
        year, month = divmod(12 * start.year + start.month - 1 + sign * int(self.months), 12)
        day = min(start.day, monthrange(year, month + 1)[1])
        rest = timedelta(days=30 * float(self.months % 1), seconds=float(self.seconds))
        return start.replace(year, month + 1, day) + sign * rest


_UNIT = r"(?:- )?unit:(?P<unit>\w+) (?:and (?:a )?(?P<more>half|quarter) (?!unit|of|a ))?"
_TERMS = (
    *(each + _UNIT for each in (*AMOUNTS, "a ", r"a (?P<part>half) - ", r"(?P<digits>2) of ")),
    r"(?P<digits>\d+) unit:(?P<unit>hour|minute) (?P<next>[0-5]\d) (?!unit|- |and )",  # 1h30
)
_LENGTH = (
    rf"(?:(?:(?:{DIGITS}|[/-]|a|and|half|quarter|of) ){{1,6}}unit:\w+ ){{1,5}}(?:and a half )?"
)

_HOUR = r"(?P<hour>[01]?\d|2[0-4])"
_MINUTE = r"(?P<minute>[0-5]\d)"
_ON_THE_HOUR = rf"(?:{_HOUR} (?!: \d)(?:oclock |unit:hour )?|(?:12 )?(?P<name>noon|midnight) )"
_MINUTES = r"(?P<minute>half|quarter|[1-5]?\d) (?:unit:minute )?"
_CLOCKS = (
    rf"{_HOUR}(?: : |[.·]| - (?=\d\d period)){_MINUTE} (?:: (?P<second>[0-5]\d) )?(?:oclock )?",
    rf"(?:(?<=at )|(?=0|\d+ (?:period|unit:hour))){_HOUR}{_MINUTE} (?:unit:hour )?",  # at 1800
    _ON_THE_HOUR,
    rf"{_ON_THE_HOUR}(?:oh |(?P<to>minus) |(?<=oclock )|(?:and )?(?=\d\d|half|quarter)){_MINUTES}",
    rf"(?:a )?{_MINUTES}past (?P<half>30 to )?{_ON_THE_HOUR}",
    # "From 5 to 7" and "9 to 5" are ranges.
    rf"(?<!from )(?:a )?(?=quarter|[123]0 |[12]?5 |\d+ unit){_MINUTES}(?P<to>to|back) "
    rf"(?P<half>30 to )?{_ON_THE_HOUR}",
    rf"(?P<minute>half) {_HOUR} ",
)
TIMES = tuple(
    rf"(?<!\d : )(?<!\$ )(?:period:(?P<early>\d+) (?:at ){{0,2}})?{clock}"
    r"(?:(?:(?:on )?(?:shift:\S+ )?(?:week)?day:\S+ )?period:(?P<period>\d+) )?"
    for clock in _CLOCKS
)

_DAY = r"(?P<day>0?[1-9]|[12]\d|3[01]) "
_MONTH = r"(?:month:(?P<month>\d+) (?:\. (?=\d))?|shift:(?P<months>\S+) unit:month )"
_YEAR = r"(?:(?:, |of |- )?(?:(?P<year>(?:19|20) ?\d\d) |shift:(?P<years>\S+) unit:year ))?"
_WEEKDAY = r"(?:shift:(?P<shift>\S+) )?weekday:(?P<weekday>\d) "
_NEAR = r"day:(?P<days>\S+) "
_WEEK = r"shift:(?P<weeks>\S+) unit:week "
_NAMED = r"(?:(?:shift:\S+ )?weekday:\d (?:, )?(?:the )?)?"  # the day of the month decides
_MARK = r"(?: [-/] |\.)"
DATES = (
    rf"(?P<year>\d{{4}})(?:{_MARK}| unit:year )(?:month:)?(?P<month>\d\d?){_MARK}? ?{_DAY}",
    rf"{_NAMED}(?P<one>\d\d?){_MARK}(?P<other>\d\d?){_MARK}(?P<year>\d{{4}}|\d\d) ",
    rf"{_NAMED}(?P<one>\d\d?)(?: / |\.(?=\d+ \. ))(?P<other>\d\d?) ",
    rf"{_NAMED}{_DAY}(?:th (?:unit:day )?|\. |- )?(?:of )?{_MONTH}{_YEAR}(?<!\. )",
    rf"{_NAMED}{_MONTH}(?:on )?(?:the )?{_DAY}(?!: |period|oclock)(?:th |unit:day )?{_YEAR}",
    rf"{_NAMED}{_DAY}th (?!period)",
    rf"{_WEEKDAY}(?:(?:, |of )?{_WEEK})?",
    rf"{_WEEK}(?:, |on )?{_WEEKDAY}",
    _NEAR,
)
_RELATIVE = (
    rf"(?:(?P<ago>back) |in )(?P<length>{_LENGTH})",
    rf"(?P<length>{_LENGTH})(?:(?P<ago>ago) |later |(?:from|past) (?:{_NEAR}|{_WEEKDAY}))",
    r"now ",
)


def durations(tokens: Tokens, comma: bool) -> list[tuple[Found, Duration]]:
    """Terms that follow one another, in ever smaller units, are one duration."""
    found: list[tuple[Found, Duration]] = []
    for term in tokens.find(_TERMS) if "unit:" in tokens.line else ():
        if (count := amount(term.fields, comma)) is None:
            continue
        count += Decimal({"half": "0.5", "quarter": "0.25"}.get(term.fields.get("more", ""), 0))
        unit = term.fields["unit"]
        sixtieths = int(term.fields.get("next", 0)) * UNITS.get(unit, 0) // 60
        length = Duration(count * MONTHS.get(unit, 0), count * UNITS.get(unit, 0) + sixtieths)
        order = [*UNITS, *MONTHS]
        if found and order.index(unit) < order.index(found[-1][0].fields["unit"]):
            last, (months, seconds) = found[-1]
            if re.fullmatch("(, )?(and )?", tokens.between(last.end, term.start)):
                term = term._replace(start=found.pop()[0].start)
                length = Duration(months + length.months, seconds + length.seconds)
        found.append((term, length))
    return found


def relative(
    tokens: Tokens, lengths: list[tuple[Found, Duration]], now: datetime
) -> Iterator[tuple[Found, datetime]]:
    """Such as "in 20 minutes", "two days ago" and "a week from Friday"."""
    for found in tokens.find(_RELATIVE):
        inside = [each for where, each in lengths if found.start <= where.start < found.end]
        start = day(found.fields, now, "", False) or now
        with suppress(ValueError, OverflowError):  # past the year 9999
            if inside or "length" not in found.fields:
                sign = -1 if "ago" in found.fields else 1
                yield found, inside[0].after(start, sign) if inside else now


def clock(fields: dict[str, str], today: datetime, reading: str) -> datetime:
    """The time on that day. Of its two readings, the nearer to a part of the day that is named."""
    hour = int(fields.get("hour", 12 * (fields.get("name") == "noon")))
    said = fields.get("minute", "0")
    minutes = {"half": 30, "quarter": 15}.get(said) or int(said)
    minutes = 60 * hour + (-minutes if "to" in fields else minutes) - 30 * ("half" in fields)
    period = fields.get("period") or fields.get("early")
    if period and hour <= 12 and "name" not in fields:
        middle = 60 * int(period) - 0.5  # so that 12 am is midnight, and 12 pm noon
        minutes = min(minutes, minutes + 720, key=lambda at: abs((at - middle + 720) % 1440 - 720))
    elif reading == "pm" and 0 < hour < 12 and not fields["hour"].startswith("0"):
        minutes += 720
    hour, minute = divmod(minutes % 1440, 60)
    return today.replace(hour=hour, minute=minute, second=int(fields.get("second", 0)))


def day(fields: dict[str, str], now: datetime, reading: str, day_first: bool) -> datetime | None:
    """The day that is named. If several fit, the first from today on, or as `reading` says."""
    numbers = {name: text for name, text in fields.items() if re.fullmatch(r"-?[\d ]+", text)}
    given = {name: int(text.replace(" ", "")) for name, text in numbers.items()}
    if "weekday" in given:
        ahead, shift = given["weekday"] - now.weekday(), given.get("shift")
        if "weeks" in given or (reading == "next week" and shift == 1):
            return now + timedelta(ahead + 7 * given.get("weeks", 1))
        if shift == -1 or (reading == "past" and shift != 1):
            return now - timedelta(-ahead % 7 or 7 * (shift == -1))
        return now + timedelta(ahead % 7 or 7 * (shift == 1))
    if "one" in given:
        one, other = given["one"], given["other"]
        is_day_first = one > 12 or ((day_first or reading == "day first") and other <= 12)
        given["day"], given["month"] = (one, other) if is_day_first else (other, one)
    if "day" not in given:
        return now + timedelta(given.get("days", 0))
    year = given.get("year", now.year + given.get("years", 0))
    month = given.get("month", now.month + given.get("months", 0))
    if year < 100:
        year += 2000 if 2000 + year < now.year + 50 else 1900
    if "month" in given and not 1 <= month <= 12:
        return None
    is_open = reading != "this year" and given.keys().isdisjoint({"year", "years", "months"})
    step = (12 if "month" in given else 1) * (-1 if reading == "past" else 1)
    for tried in range(9 if is_open else 1):  # 29 February can be eight years away
        years, index = divmod(month - 1 + tried * step, 12)
        with suppress(ValueError):
            found = now.replace(year + years, index + 1, given["day"])
            if not is_open or step * (found - now).days >= 0:
                return found
    return None
