"""Reads counts, dollars and durations as people type them, wherever a budget is set.

General parsers guess where these refuse: pydantic's `ByteSize` reads `8,000,000` as 8, and pytimeparse2 reads `1:30` as
90 seconds.
"""

import re
import unicodedata
from decimal import Decimal
from itertools import pairwise

COUNT_FORMS = "a number such as 8M, 1.5M, 500k or 8,000,000"
DOLLAR_FORMS = "dollars such as 5, $12.50 or 1,000"
DURATION_FORMS = "a time with its unit, such as 90s, 20m, 1.5 hours or 1h30m"

_MULTIPLES = {"": 1, "k": 1000, "thousand": 1000, "m": 1_000_000, "million": 1_000_000}
_MILLISECONDS = {
    **dict.fromkeys(["ms", "millisecond", "milliseconds"], 1),
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1000),
    **dict.fromkeys(["m", "min", "mins", "minute", "minutes"], 60_000),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], 3_600_000),
    **dict.fromkeys(["d", "day", "days"], 86_400_000),
}
AMOUNT_UNITS = frozenset({*_MULTIPLES, *_MILLISECONDS, "usd", "us", "dollar", "dollars"} - {""})

# Three digits after a lone point, or fewer after a comma, mean different things in different countries.
_TERM = re.compile(
    r"(?:(?P<grouped>[1-9]\d{0,2}(?:[,_ ]\d{3}){1,4}|[1-9]\d{0,2}(?:\.\d{3}){2,4})|(?P<plain>\d{1,15}(?:\.\d\d?)?))"
    r" ?(?P<unit>[a-z]*)"
)
_CURRENCY = re.compile(r"^(us ?\$|usd|\$) ?| ?(usd|(us )?dollars?|\$)$")
_UNDER_A_DOLLAR = re.compile(r"0?\.\d{1,6}")  # no country groups digits after a zero
_WITH_CENTS = re.compile(r"[1-9]\d{0,2}(,\d{3}){1,3}\.\d\d?")
_BETWEEN_TERMS = re.compile(r"(?<=[a-z]),?(?: and)? ?(?=\d)")


def parse_count(text: str) -> int | None:
    """Returns the positive whole number that the text means, or None if it is unclear."""
    term = _term(_normalized(text), _MULTIPLES)
    return _positive_whole(term[0] * term[1]) if term else None


def parse_dollars(text: str) -> float | None:
    """Returns the positive sum that the text means, or None if it is unclear or in another currency."""
    number = _CURRENCY.sub("", _normalized(text))
    if _UNDER_A_DOLLAR.fullmatch(number) or _WITH_CENTS.fullmatch(number):
        return float(number.replace(",", "")) or None
    term = _term(number, {"": 1, "k": 1000})
    return float(term[0] * term[1]) or None if term else None


def format_dollars(dollars: float) -> str:
    """Writes a sum with its cents, and with any part of a cent that a budget was given."""
    return "$" + re.sub(r"0{1,4}$", "", f"{dollars:,.6f}")


def parse_duration(text: str, *, bare_is_ms: bool = False) -> int | None:
    """Returns the milliseconds that the text means, or None if it is unclear. Larger units come first."""
    parts = _BETWEEN_TERMS.split(_normalized(text))
    units = _MILLISECONDS | {"": 1} if bare_is_ms and len(parts) == 1 else _MILLISECONDS
    terms = [term for part in parts if (term := _term(part, units))]
    if len(terms) < len(parts) or any(earlier <= later for (_, earlier), (_, later) in pairwise(terms)):
        return None
    return _positive_whole(sum((number * unit for number, unit in terms), Decimal()))


def format_duration(milliseconds: int) -> str:
    """Writes a duration in the largest unit that divides it, so that it can be typed back."""
    unit = next(unit for unit in ("h", "m", "s", "ms") if milliseconds % _MILLISECONDS[unit] == 0)
    return f"{milliseconds // _MILLISECONDS[unit]}{unit}"


def _normalized(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).lower().split())


def _term(text: str, units: dict[str, int]) -> tuple[Decimal, int] | None:
    """Splits one number from the size of its unit."""
    match = _TERM.fullmatch(text)
    if match is None or match["unit"] not in units or (match["grouped"] and units[match["unit"]] > 1):
        return None
    return Decimal(match["plain"] or re.sub(r"\D", "", match["grouped"])), units[match["unit"]]


def _positive_whole(value: Decimal) -> int | None:
    return int(value) if value > 0 and value == int(value) else None
