"""Each language's phrases for numbers and times, with the tokens that stand for them."""

import re
import unicodedata
from collections.abc import Iterator
from datetime import timedelta
from functools import cache

Lexicon = dict[tuple[str, ...], str]

SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
MONTHS = {"month": 1, "year": 12}

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
PIECE = re.compile(
    r"(?<![\w.])\.\d+|\d+(?:[.,]\d+|['\u2019\u00a0\u202f]\d{3}(?!\d))*"
    rf"|(?:[^\W\d_{_UNSPACED}]|[\u0300-\u036f])+|\S"
)
"""A number in digits, a run of letters, or one other character."""

_SPOKEN = {
    "en": """a=a|an; and=and|&; of=of; the=the; at=at|around|about|by; on=on; from=from|between;
        th=st|nd|rd|th; oh=oh|o; 2=couple|pair; dozen=dozen; times 1000=k|grand; cents=cent|cents;
        $=dollar|dollars|bucks|euro|euros|pound|pounds; minus=minus|negative; below=below;
        point=point; half=half; quarter=quarter|quarters; past=past|after; later=later|from now;
        to=to|till|til|before; oclock=o'clock|o"clock|o clock|oclock; noon=midday; in=within;
        period:6=a.m; period:18=p.m; day:0 period:21=tonight; day:-1 period:22=last night;
        day:0 period:6=this morning; day:0 period:15=this afternoon; day:0 period:20=this evening;
        day:2=day after tomorrow; day:-2=day before yesterday; month:9=sept; weekday:1=tues;
        weekday:3=thur|thurs; shift:-1=last; shift:0=this; shift:1=next|coming|this coming;
        unit:second=secs; unit:minute=mins; unit:hour=hrs; unit:millisecond=ms|milliseconds;
        2 unit:week=fortnight""",
    "de": """a=eine|einer|einem|einen; and=und; the=am|den|der; at=um|gegen; from=von; past=nach;
        half=halbe|halben; 30 to=halb; quarter=viertel; 15 to=dreiviertel; oclock=uhr; minus=minus;
        1 and half=anderthalb|eineinhalb; shift:1=nächste|nächster|kommenden""",
    "nl": """a=een; and=en; at=om; from=van; past=over; to=voor; half=halve; 30 to=half;
        1 and half=anderhalf; half unit:hour=half uur; quarter=kwart; th=e|de|ste; minus=min""",
    "da": """a=en|et; and=og; the=den; at=klokken|kl; from=fra; past=over; to=i; 30 to=halv;
        half unit:hour=halv time; quarter=kvart; minus=minus""",
    "fr": """and=et; the=le; at=à|vers; th=er; half=demi|demie; quarter=quart; minus=moins;
        minus quarter=moins le quart; of=d'""",
    "es": """and=y; the=el; of=de|del; at=a las|a la; half=media|medio; quarter=cuarto; in=en;
        minus=menos""",
    "it": """and=e; the=il; of=di; at=alle; half=mezza|mezzo|mezz'; quarter=un quarto; in=fra;
        minus=meno""",
    "pt": "and=e; of=de; at=às; half=meia|meio; minus=menos; to=para as; in=daqui a",
    "ja": "oclock=時; half=半; at=の",
    "zh": "oclock=点|點; half=半; unit:minute=分; th=号|日",
    "ko": "oclock=시; half=반",
}
"""What people say and CLDR does not hold, as `tokens=phrase|phrase; ...`."""

LANGUAGES = (*_SPOKEN, "cs", "fi", "nb", "pl", "ru", "sv", "tr", "uk")
WITH_NUMBER_WORDS = LANGUAGES[:8]
_ANYWHERE = "period:6=am|a.m.; period:18=pm|p.m.; and half=½; and quarter=¼; $=€|£|¥"


def plain(piece: str) -> str:
    """A piece without the differences that typing makes."""
    if piece[-1].isdecimal():
        return "".join(str(int(c)) if c.isdecimal() else c * (c in ".,") for c in piece)
    return unicodedata.normalize("NFC", piece.casefold()).replace("\u2019", "'")


@cache
def lexicon(language: str, with_times: bool) -> Lexicon:
    """Numbers alone need no calendar, which takes a twentieth of a second to load."""
    entries = f"{_ANYWHERE};{_SPOKEN.get(language, '')}".split(";")
    pairs = [entry.strip().partition("=") for entry in entries]
    spoken = [(phrase, tokens) for tokens, _, phrases in pairs for phrase in phrases.split("|")]
    found = [*(_calendar(language) if with_times else ()), *spoken]
    return {tuple(map(plain, PIECE.findall(phrase))): tokens for phrase, tokens in found if phrase}


def _calendar(language: str) -> Iterator[tuple[str, str]]:
    """CLDR's phrases. Of two meanings the later wins: "morgen" is tomorrow, not the morning."""
    from babel import Locale, dates, units

    locale = Locale(language)
    hours = {"am": 6, "pm": 18}
    for period, [rule, *_] in locale.day_period_rules.get(None, {}).items():
        if "from" in rule:
            length = (rule["before"] - rule["from"]) % SECONDS["day"]
            hours[period] = (rule["from"] + length // 2) // 3600 % 24
    for context in ("stand-alone", "format"):
        for width in ("abbreviated", "wide"):
            for period, name in locale.day_periods[context][width].items():
                yield name, f"period:{hours[period]}" if period in hours else period
            for day, name in locale.days[context][width].items():
                if width == "wide" or language == "en":  # "so", "do" and "mar" are also words
                    yield name, f"weekday:{day}"
            for month, name in locale.months[context][width].items():
                yield name.rstrip("."), f"month:{month}"
    for unit, seconds in (SECONDS | {"month": 2_592_000, "year": 31_536_000}).items():
        for count in (1, 2, 5):  # for each plural form
            for sign, token in ((-1, "back"), (1, "in")):
                delta = timedelta(seconds=sign * count * seconds)
                said = dates.format_timedelta(delta, unit, 99, True, "long", locale)  # type: ignore[arg-type]
                before, _, after = said.partition(str(count))
                yield before, token
                yield after, f"unit:{unit}" + ("" if before else " ago" if sign < 0 else " later")
    for unit in (*MONTHS, *SECONDS):
        for count in (1, 2, 5):
            for size in ("narrow", "short", "long"):
                name = units.format_unit(count, f"duration-{unit}", size, locale=locale)
                yield name.replace(str(count), "").rstrip("."), f"unit:{unit}"
    yield dates.get_relative_name("second", 0, locale=locale) or "", "now"
    for shift in range(-2, 3):
        for day, field in enumerate(("mon", "tue", "wed", "thu", "fri", "sat", "sun")):
            name = dates.get_relative_name(field, shift, locale=locale) or ""
            yield name, f"shift:{shift} weekday:{day}"
        for field in ("day", "week", "month", "year"):
            name = dates.get_relative_name(field, shift, locale=locale) or ""
            yield name, f"day:{shift}" if field == "day" else f"shift:{shift} unit:{field}"
