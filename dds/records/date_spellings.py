"""How one day and one time of day are spelt."""

import functools
import math
import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime

from dds.records.time_zones import DAY_S

ORDERS = {"dmy": "%d/%m/%Y", "mdy": "%m/%d/%Y", "ymd": "%y/%m/%d"}
SERIAL_1970 = 25_569  # a spreadsheet counts days from 30 December 1899
NO_YEAR = 2024  # of dates that name none
_ERAS = (range(100), 2000), (range(100, 150), 1911), (range(2540, 2600), -543)  # short, Taiwanese, Thai
_NEVER = re.compile(  # what databases and people write for a time that there is not
    r"(?i)(0+|-1)([.,]0+)?|(0000|0001|1753|1899|1900|1969|1970|2099|9999)[-/]\d.*|[\d./-]{3,6}(0001|1899|1900|1970)\b.*"
    r"|asap|now|immediate(ly)?|instant|sofort|never|inf|unlimited|立即\w*|即时\w*|实时\w*|现在"
)
RANGE = re.compile(
    r"(?i)(\d\d?(?:[:.h]?\d\d)?\s*(?:[ap]m)?)\s*(?:[-–—~～至]|to|bis)\s*(?:次日)?(\d\d?(?:[:.h]?\d\d)?\s*(?:[ap]m)?)"
)

_MONTHS = "jan ene gen|feb fev fév|mar mär mrz|apr abr avr|may mai maj mei mag|jun juin giu|jul juil lug|aug ago aoû|"
_MONTHS += "sep set|oct okt out ott|nov marr|dec dez dic déc"
_MONTH = {name: number for number, names in enumerate(_MONTHS.split("|"), 1) for name in names.split()}
_AFTERNOON = ("P", "下午", "晚上", "午後", "오후")
_HALF = "上午|下午|晚上|凌晨|午前|午後|오전|오후"
_ARABIC_HALF = re.compile(r"(?<=:\d\d) ?([صم])$")
_ZONE = r"(?:\s*(Z|UTC|GMT|(?!UHR)[A-Z]{2,4}T\b|WI[BT]A?|MSK))?(?:\s*([-+])(\d\d?):?(\d\d)?(?![\d/.-]))?"
_CLOCK = re.compile(
    rf"(?:({_HALF})\s*)?(?<![\d.])(\d\d?)(?:[:时時H](\d\d?)(?:[:分](\d\d?))?[分秒]?|(?=\s*[AP]\.?M\b))"
    rf"(?:(?<=:\d\d:\d\d)[.,:](\d+))?(?:\s*([AP])\.?\s?M\b\.?)?{_ZONE}"
)
_COMPACT = re.compile(r"^((?:19|20)\d\d[01]\d[0-3]\d)[T _-]?([0-2]\d)([0-5]\d)([0-5]\d)?(?:\d{3})?(?=$|[Z+-])")
_DOTTED = re.compile(r"(^(?=[\d.]+\s*[AP]M)|\d,? )([0-2]?\d)\.([0-5]\d)(?:\.([0-5]\d))?(?=$|\.\d|\s*[AP]M)")


def is_never(text: str) -> bool:
    return bool(_NEVER.fullmatch(text))


def split(text: str, date_format: str | None = None) -> tuple[str, str, float]:
    """The day, the time of day with its zone, and the part of a second. A whole `date_format` is the last resort."""
    plain = unicodedata.normalize("NFKC", text).upper()
    plain = _ARABIC_HALF.sub(lambda found: " AM" if found[1] == "ص" else " PM", plain)
    if ":" not in plain:
        if date_format and "%M" in date_format:
            with suppress(ValueError, re.error):
                plain = datetime.strptime(text, date_format).isoformat(" ") + "Z" * date_format.endswith("Z")
        plain = _COMPACT.sub(lambda m: f"{m[1]} {m[2]}:{m[3]}:{m[4] or '00'}", plain)
        plain = _DOTTED.sub(lambda m: f"{m[1]}{m[2]}:{m[3]}:{m[4] or '00'}", plain)
    if not (found := _CLOCK.search(plain)):
        return plain, "", 0.0
    day = (plain[: found.start()] + " " + plain[found.end() :].partition("(")[0].partition("[")[0]).strip(" T,_")
    if found[5]:
        whole = plain[found.start() : found.start(5) - 1] + plain[found.end(5) : found.end()]
        return day, whole, float(f"0.{found[5]}")
    return day, found[0], 0.0


@functools.lru_cache(maxsize=100_000)
def clock(text: str) -> tuple[float, float, str]:
    """Seconds from midnight, the offset from UTC in seconds, and a zone's abbreviation: NaN or "" if none."""
    if not (match := _CLOCK.fullmatch(text)):
        return math.nan, math.nan, ""
    before, hours, minutes, seconds, _, after, zone, sign, offset_h, offset_min = match.groups()
    hour, minute, second = int(hours), int(minutes or 0), int(seconds or 0)
    if (half := before or after) and hour <= 12:
        hour = hour % 12 + 12 * (half in _AFTERNOON)
    if hour > 47 or minute > 59 or second > 60:  # rosters write 28:00 for four the next morning
        return math.nan, math.nan, ""
    offset_s = 0.0 if zone in ("Z", "UTC", "GMT") else math.nan
    if sign:
        offset_s = (int(offset_h) * 3600 + int(offset_min or 0) * 60) * (-1 if sign == "-" else 1)
    return hour * 3600 + minute * 60 + second, offset_s, zone if zone and math.isnan(offset_s) else ""


@functools.lru_cache(maxsize=10_000)
def day_s(text: str, order: str, date_format: str | None = None) -> float:
    """Seconds from 1970 to a day's midnight, or NaN. `order` settles only what the spelling leaves open."""
    parts = day_parts(text)
    if len(parts) == 1 and date_format and "%d" in date_format:
        with suppress(ValueError, re.error):
            parts = day_parts(f"{datetime.strptime(text, re.split('.?%[HI]', date_format)[0]):%Y-%m-%d}")
    if len(parts) == 1 and 36_526 <= int(parts[0]) < 54_789:
        return (int(parts[0]) - SERIAL_1970) * DAY_S
    if named := _month(text):
        parts, order = [*parts[:1], str(named), *parts[1:]], "dmy"
    if len(parts) == 2:
        order = order.replace("y", "")
    elif len(parts) == 3 and (len(parts[0]) > 2 or "年" in text):
        order = "ymd"
    if len(parts) != len(order) or max(map(len, parts)) > 4:
        return math.nan
    fields = {"y": NO_YEAR} | dict(zip(order, map(int, parts), strict=True))
    try:
        day = date(
            fields["y"] + next((add for years, add in _ERAS if fields["y"] in years), 0), fields["m"], fields["d"]
        )
    except ValueError:
        return math.nan
    return (day - date(1970, 1, 1)).days * DAY_S if 1970 < day.year < 2200 else math.nan


def day_parts(text: str) -> list[str]:
    return re.findall(r"[0-9]{1,9}", re.sub(r"^((?:19|20)\d\d)([01]\d)([0-3]\d)$", r"\1-\2-\3", text))


def has_year(text: str) -> bool:
    parts = day_parts(text)
    return len(parts) + bool(_month(text)) > 2 or max(map(len, parts), default=0) > 2


def _month(text: str) -> int | None:
    """The last word that names a month, since a weekday such as `mardi` comes first."""
    words = re.findall(r"[^\W\d_]+", text.lower())
    return next((number for word in words[::-1] if (number := _MONTH.get(word[:4], _MONTH.get(word[:3])))), None)


def order_of(date_format: str) -> str | None:
    """The order of day, month and year in `%d/%m/%Y %H:%M` or `DD/MM/YYYY`."""
    if "%" in date_format:
        letters = re.sub("[bB]", "m", "".join(re.findall(r"%-?([dmbByY])", date_format))).lower()
    else:
        letters = "".join(re.findall(r"([dmy])\1*", date_format.lower()))[:3]
    return next((order for order in (letters, letters + "y") if order in ORDERS), None)
