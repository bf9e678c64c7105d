"""Numbers, in digits and in words."""

import re
from collections.abc import Iterator
from decimal import Decimal

from treevec.learning.values.tokens import Found, Tokens

DIGITS = r"[\d.,·]*\d"
_SIGN = r"(?:(?P<minus>negative |(?<!\d )minus )(?:\$ )?|plus )?"
AMOUNTS = (
    rf"(?P<digits>{DIGITS}) (?:(?:and (?:a )?)(?P<part>half|quarter) )?",
    rf"(?:(?P<digits>{DIGITS}) (?:and )?)?(?P<above>[1-9]) / (?P<below>[23458]|10|16) (?!/)",
    r"(?:(?P<above>[13]) |a |and )?(?P<part>half|quarter) (?:of )?(?:a )?",
    r"(?:(?P<digits>\d+) )?point (?P<decimals>(?:\d+ |oh ){0,9}\d+ )",
)
"""Each is read by `amount`."""

_NUMBERS = (
    *(rf"{_SIGN}{each}(?:times (?P<times>\d+) |(?P<dozen>dozen) )?(?:th )?" for each in AMOUNTS),
    r"(?P<dozen>dozen) ",
    rf"{_SIGN}(?P<digits>{DIGITS}) \$ (?:and )?(?P<cents>\d\d?) cents ",
    rf"(?P<digits>{DIGITS}) (?:_ )?(?P<minus>below) 0 ",
)
_MOST_DIGITS = 40


def decimal(digits: str, comma: bool) -> Decimal | None:
    """Either mark may be the decimal one where the digits show it. Else `comma` decides."""
    if len(digits) > _MOST_DIGITS:
        return None
    for point, group in (",.", ".,") if comma else (".,", ",."):
        whole, _, fraction = digits.replace("·", point).partition(point)
        is_grouped = re.fullmatch(r"[1-9]\d{0,2}(\D\d{3})+|[1-9]\d?(\D\d\d)+\D\d{3}", whole)
        is_a_list = point == "," and not comma and not is_grouped  # 61,72
        if (is_grouped or group not in whole) and (fraction or "0").isdecimal() and not is_a_list:
            return Decimal(f"0{whole.replace(group, '')}.{fraction}")
    return None


def amount(fields: dict[str, str], comma: bool) -> Decimal | None:
    """The number that a match of one of this module's patterns says."""
    below = {"half": 2, "quarter": 4}.get(fields.get("part", "")) or int(fields.get("below", 0))
    part = Decimal(fields.get("above", 1)) / below if below else Decimal(0)
    part += Decimal(fields.get("cents", 0)) / 100
    digits = fields.get("digits", "0" if below or "decimals" in fields else "1")
    if "decimals" in fields:
        digits += "·" + fields["decimals"].replace("oh", "0").replace(" ", "")
    whole = decimal(digits, comma)
    times = 12 if "dozen" in fields else int(fields.get("times", 1))
    return None if whole is None else (whole + part) * times * (-1 if "minus" in fields else 1)


def spelled(number: Decimal) -> str:
    """Without an exponent or needless zeros. A fraction that never ends has six decimals."""
    is_endless = len(number.as_tuple().digits) > 2 * _MOST_DIGITS
    return f"{(round(number, 6) if is_endless else number).normalize() + 0:f}"


def numbers(tokens: Tokens, comma: bool) -> Iterator[tuple[Found, Decimal]]:
    for found in tokens.find(_NUMBERS):
        if (number := amount(found.fields, comma)) is not None:
            yield found, number


def items(tokens: Tokens, text: str) -> Iterator[tuple[Found, Decimal]]:
    """Each number by itself, with every comma taken to part two."""
    for found in tokens.find([rf"{_SIGN}(?P<digits>{DIGITS}) "]):
        start, sign = found.start, -1 if "minus" in found.fields else 1
        typed = text[start : found.end].split(",")
        for digits, part in zip(found.fields["digits"].split(","), typed, strict=False):
            if (number := decimal(digits, comma=False)) is not None:
                yield Found(start, start + len(part), {}), sign * number
            start, sign = start + len(part) + 1, 1
