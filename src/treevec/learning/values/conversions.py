"""The named conversions. Models store the names, so none may change its meaning.

A name is a kind, perhaps a reading for words that leave doubt, and perhaps a comma and a form.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cached_property

from treevec.learning.values import numbers, times
from treevec.learning.values.numbers import spelled
from treevec.learning.values.phrases import MONTHS
from treevec.learning.values.tokens import Found, Tokens

_SCALES = {"number": 0, "decimal comma": 0, "hundredths": -2, "hundreds": 2}
_DATE_READINGS = "", "past", "this year", "next week", "day first"
_READINGS = {"time": ("", "pm"), "date": _DATE_READINGS, "datetime": ("", "pm")}
_FORMS = {
    "time": {"": "{0:%H:%M}", "seconds": "{0:%H:%M:%S}", "12-hour": "{1}:{0:%M} {2}"}
    | {"hour": "{0.hour}", "minute": "{0.minute}"},
    "date": {"": "{0:%Y-%m-%d}", "m/d/y": "{0:%m/%d/%Y}", "d/m/y": "{0:%d/%m/%Y}"}
    | {"year": "{0.year}", "month": "{0.month}", "day": "{0.day}"},
    "datetime": {"": "{0:%Y-%m-%dT%H:%M:%S}", "minutes": "{0:%Y-%m-%dT%H:%M}"}
    | {"Z": "{0:%Y-%m-%dT%H:%M:%S}Z", "blank": "{0:%Y-%m-%d %H:%M}"}
    | {"blank and seconds": "{0:%Y-%m-%d %H:%M:%S}"},
}
_MOMENTS = {
    f"{kind} {reading}".strip() + f", {form}" * bool(form): (kind, reading, template)
    for kind, forms in _FORMS.items()
    for form, template in forms.items()
    for reading in _READINGS[kind]
}
_LENGTHS = ("seconds", "minutes", "hours", "days", "weeks", "months", "years", "milliseconds")

CONVERSIONS = {
    **dict.fromkeys((*_SCALES, "item"), "number"),
    **dict.fromkeys((*_LENGTHS, "iso duration"), "duration"),
    **{name: kind for name, (kind, _, _) in _MOMENTS.items()},
}
"""The kind of each conversion, the plainest first."""

_WITH_DECIMAL_POINT = ("en", "ja", "ko", "zh")  # these also put the month before the day

Moments = list[tuple[Found, datetime]]


class Converter:
    """One text's values. Each step is done only if a conversion needs it, and once."""

    def __init__(self, text: str, now: datetime, language: str) -> None:
        self._text, self._language = text, language
        self._now = now.replace(microsecond=0)
        self._comma = language not in _WITH_DECIMAL_POINT  # and so the day comes first
        self._moments: dict[tuple[str, str], Moments] = {}

    def convert(self, name: str) -> Iterator[tuple[Found, str]]:
        if name in _SCALES:
            read = numbers.numbers(self._numbers, self._comma or name == "decimal comma")
            yield from ((found, spelled(number.scaleb(_SCALES[name]))) for found, number in read)
        elif name == "item":
            read = numbers.items(self._numbers, self._text)
            yield from ((found, spelled(number)) for found, number in read)
        elif name in _MOMENTS:
            kind, reading, template = _MOMENTS[name]
            for found, at in self._read(kind, reading):
                yield found, template.format(at, at.hour % 12 or 12, "AM" if at.hour < 12 else "PM")
        else:
            texts = ((found, _length(each, name)) for found, each in self._durations)
            yield from ((found, text) for found, text in texts if text)

    @cached_property
    def _numbers(self) -> Tokens:
        return Tokens(self._text, self._language, with_times=False)

    @cached_property
    def _calendar(self) -> Tokens:
        return Tokens(self._text, self._language, with_times=True)

    @cached_property
    def _units(self) -> Tokens:
        return Tokens(self._text, self._language, with_times=True, units_first=True)

    @cached_property
    def _durations(self) -> list[tuple[Found, times.Duration]]:
        return times.durations(self._units, self._comma)

    @cached_property
    def _relative(self) -> Moments:
        return list(times.relative(self._units, self._durations, self._now))

    @cached_property
    def _dates(self) -> list[Found]:
        return self._calendar.find(times.DATES, outside=[found for found, _ in self._relative])

    @cached_property
    def _clocks(self) -> list[Found]:
        """A date's digits are no time."""
        numbered = [found for found in self._dates if {"day", "one"} & found.fields.keys()]
        return self._calendar.find(times.TIMES, numbered + [found for found, _ in self._relative])

    def _read(self, kind: str, reading: str) -> Moments:
        if (kind, reading) not in self._moments:
            now = self._now
            if kind == "date":
                read = [(f, times.day(f.fields, now, reading, self._comma)) for f in self._dates]
            else:
                read = [(found, times.clock(found.fields, now, reading)) for found in self._clocks]
            moments = [(found, moment) for found, moment in read if moment]
            if kind == "datetime":
                moments = [self._on_its_day(*each) for each in moments]
            taken = [found for found, _ in moments]
            self._moments[kind, reading] = moments + [
                (found, moment)
                for found, moment in self._relative
                if not any(other.start <= found.start < other.end for other in taken)
            ]
        return self._moments[kind, reading]

    def _on_its_day(self, clock: Found, time: datetime) -> tuple[Found, datetime]:
        """On the date that is nearest in the text, or else when the time next comes."""
        days = [each for each in self._read("date", "") if each[0].fields]
        if not days:
            return clock, time + timedelta(time < self._now)
        date, day = min(days, key=lambda d: max(d[0].start - clock.end, clock.start - d[0].end))
        gap = self._calendar.between(min(date.end, clock.end), max(date.start, clock.start))
        if gap.count(" ") <= 2:
            clock = clock._replace(start=min(date.start, clock.start), end=max(date.end, clock.end))
        return clock, datetime.combine(day, time.time())


def _length(duration: times.Duration, name: str) -> str | None:
    months, seconds = duration
    if name == "iso duration":
        (days, rest), (years, months) = divmod(seconds, 86_400), divmod(months, 12)
        parts = (years, months, days, rest // 3600, rest // 60 % 60, rest % 60)
        said = [spelled(n) + unit if n else "" for n, unit in zip(parts, "YMDHMS", strict=True)]
        return f"P{''.join(said[:3])}T{''.join(said[3:])}".rstrip("T") if any(said) else "PT0S"
    if (unit := name.removesuffix("s")) in MONTHS:
        return None if seconds else spelled(months / MONTHS[unit])
    return None if months else spelled(seconds / times.UNITS[unit])
