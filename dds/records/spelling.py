"""How one day and one time of day are spelt."""

import math
import re
import unicodedata
from datetime import date

DAY_S = 86_400
ORDERS = {"dmy": "%d/%m/%Y", "mdy": "%m/%d/%Y", "ymd": "%y/%m/%d"}

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_CLOCK = re.compile(
    r"(上午|下午)?\s*(\d{1,2})[:时](\d\d?)(?:[:分](\d\d?(?:[.,]\d+)?)?秒?)?\s*(?:([AP])\.?M\.?)?\s*"
    r"(?:(Z|UTC|GMT)?\s*(?:([-+])(\d{1,2}):?(\d\d)?(?: [A-Z]{3,5})?)?|([A-Z]{3,5}))"
)


def day_s(text: str, order: str) -> float:
    """Seconds from 1970 to a day's midnight, or NaN. `order` settles only what the spelling leaves open."""
    plain = unicodedata.normalize("NFKC", text).lower()
    parts = re.findall(r"\d+", re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", plain), re.ASCII)
    if named := [word[:3] for word in re.findall("[a-z]+", plain) if word[:3] in _MONTHS]:
        parts.insert(1, str(_MONTHS.index(named[0]) + 1))
        order = "dmy"
    if len(parts) != 3 or max(map(len, parts)) > 4:
        return math.nan
    fields = dict(zip("ymd" if len(parts[0]) == 4 else order, parts, strict=True))
    year = int(fields["y"]) + (2000 if len(fields["y"]) == 2 else 0)
    try:
        day = date(year, int(fields["m"]), int(fields["d"]))
    except ValueError:
        return math.nan
    return (day - date(1970, 1, 1)).days * DAY_S if 1970 < year < 2200 else math.nan


def clock(text: str) -> tuple[float, float, str]:
    """Seconds from midnight, the offset from UTC in seconds, and a zone's abbreviation: NaN or "" if none."""
    if not (match := _CLOCK.fullmatch(unicodedata.normalize("NFKC", text).upper().strip())):
        return math.nan, math.nan, ""
    chinese, hours, minutes, seconds, latin, utc, sign, offset_h, offset_min, abbreviation = match.groups()
    hour, second = int(hours), float((seconds or "0").replace(",", "."))
    if (half := chinese or latin) and hour <= 12:
        hour = hour % 12 + (12 if half in ("下午", "P") else 0)
    if hour > 47 or int(minutes) > 59 or second >= 61:  # rosters write 28:00 for four the next morning
        return math.nan, math.nan, ""
    offset_s = 0.0 if utc else math.nan
    if sign:
        offset_s = (int(offset_h) * 3600 + int(offset_min or 0) * 60) * (-1 if sign == "-" else 1)
    return hour * 3600 + int(minutes) * 60 + second, offset_s, abbreviation or ""


def order_of(date_format: str) -> str | None:
    """The order of day, month and year in `%d/%m/%Y %H:%M` or `DD/MM/YYYY`."""
    if "%" in date_format:
        letters = re.sub("[bB]", "m", "".join(re.findall(r"%-?([dmbByY])", date_format))).lower()
    else:
        letters = "".join(re.findall(r"([dmy])\1*", date_format.lower()))[:3]
    return letters if letters in ORDERS else None
