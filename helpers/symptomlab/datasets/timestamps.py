"""From the moments at which things happened to their days, for `dates.parse_dates` to read."""

from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import pandas as pd

from symptomlab.errors import InputError

_CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s?[ap]\.?m\b\.?)?"
_ZONE = r"(?:Z|(?:UTC|GMT)?[+-]\d\d(?::?\d\d)?|UTC|GMT)"
_ISO = rf"\d{{4}}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?\s?{_ZONE}"
# Seconds since 1970, or thousandths, millionths or billionths of them: 1998 to 2033.
# Later ones start with 20, and could as well be a year, month, day and hour.
_UNIX = r"^(9\d{8}|1\d{9})(?:\d{3}){0,3}(?:[.,]\d+)?$"
# Each spelling, and what it becomes. Earlier rules go first.
_REWRITES = (
    (r"^((?:19|20)\d\d)([01]\d)([0-3]\d)[T _]?(\d\d)(\d\d)(\d\d)(\D.*)?$", r"\1-\2-\3 \4:\5:\6\7"),
    # Twitter and Unix put the year last: Wed Oct 10 20:19:24 +0000 2018.
    (rf"(?i)^(\w+ \w+ +\d+) ({_CLOCK}(?: \S+)?) (\d{{4}})$", r"\1 \3 \2"),
    (rf"(?i)^({_CLOCK})[\s,·-]+(.+)$", r"\2 \1"),
    (r"^(\d{5})[.,]\d+$", r"\1"),  # a spreadsheet's day number, with a fraction for the time
)
_TIME = r"(?i)(?:T|,?\s+(?:at\s+|-\s+)?|_)\d{1,2}(?:[:h]\d\d|\s?[ap]m\b).*$"
_DOTTED_TIME = r"^(\d+[-/.]\d+[-/.]\d+),?\s+\d{1,2}\.\d\d(?:\.\d\d)?$"


def time_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"{name!r} is not a time zone. Name one like Europe/London.") from None


def days_of(stamps: pd.Series, source: str, zone: ZoneInfo | None = None) -> pd.Series:
    """Each timestamp, indexed by line, without its time of day; still text.

    The day is the one written, and for Unix time the one in UTC. With `zone`, it is the day there,
    so every stamp must say which moment it means.
    """
    text = stamps.str.replace("[\u00a0\u202f]", " ", regex=True).str.strip()
    for spelling, plainer in _REWRITES:
        text = text.str.replace(spelling, plainer, regex=True)
    days = text.str.replace(_TIME, "", regex=True).str.replace(_DOTTED_TIME, r"\1", regex=True)

    unix = text.str.match(_UNIX)
    seconds = text[unix].str.replace(_UNIX, r"\1", regex=True).astype("int64")
    moments = [pd.to_datetime(seconds, unit="s", utc=True)]
    if zone:
        iso = text.str.fullmatch(_ISO)
        # Only with a month's name, or the year first, is the order of day and month beyond doubt.
        worded = text.str.fullmatch(rf"(?i).*[a-z]{{3}}.* {_CLOCK}\s?{_ZONE}") & ~iso
        for rows, form in ((iso, "ISO8601"), (worded, "mixed")):
            plain = text[rows].str.replace(r"\s?(?:UTC|GMT)([+-])", r"\1", regex=True)
            plain = plain.str.replace(r"\s?(?:UTC|GMT)$", "+00:00", regex=True)
            moments.append(pd.to_datetime(plain, format=form, utc=True, errors="coerce").dropna())
    known = pd.concat([part.dt.as_unit("us") for part in moments])
    if zone and len(unknown := stamps.index.difference(known.index)):
        raise InputError(
            f"{source}, line {unknown[0]}: {stamps[unknown[0]]!r} cannot be moved to {zone.key}. "
            "Write times with their zone, like 2020-04-17T21:30:00Z, or leave out --timezone."
        )
    local = known.dt.tz_convert(zone or "UTC").dt.tz_localize(None)
    days.loc[local.index] = local.to_numpy("datetime64[D]").astype(str)
    return days
