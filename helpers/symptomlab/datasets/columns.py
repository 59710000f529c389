"""What the names of a surveillance table's columns mean. Earlier names are preferred."""

import re

from symptomlab.datasets.headers import name_key

WEEK_START = ("week_start", "week_start_date", "week_starting", "week_beginning", "week_commencing")
EPIWEEK = ("epiweek", "mmwr_week")
DATE = (
    *("date", "time_value", "week_ending", "week_end", "week_ending_date", "week_end_date"),
    *("target_end_date", "end_date", *WEEK_START, "report_date", "submission_date"),
    *("datetime", "timestamp", "day", *EPIWEEK, "week", "time"),
)

PLACE: tuple[str, ...] = (
    "region",
    "geo_value",
    "location",
    "location_name",
    "region_name",
    "region_code",
)
PLACE += ("area", "area_name", "area_code", "district", "jurisdiction", "place", "city")
COUNTY = ("county", "county_name", "admin2")
STATE = ("state", "state_code", "state_name", "state_abbr", "province", "province_state")
COUNTRY = ("country", "country_region", "country_code")
FIPS = ("fips", "fips_code", "county_fips", "state_fips", "geoid")
REGION = (*PLACE, *COUNTY, *STATE, *COUNTRY, *FIPS)

NEW_CASES: tuple[str, ...] = (
    "new_cases",
    "new_case",
    "daily_cases",
    "daily_case",
    "weekly_cases",
    "cases_new",
)
NEW_CASES += ("new_confirmed", "confirmed_incidence_num")
CASES = ("cases", "case_count", "confirmed_cases", "reported_cases", "confirmed", "case")
TOTAL_CASES: tuple[str, ...] = (
    "cumulative_cases",
    "cum_cases",
    "cases_cumulative",
    "confirmed_cumulative_num",
)
TOTAL_CASES += ("total_cases", "tot_cases")

SIGNAL = ("signal", "indicator", "variable", "metric", "measure")
VALUE = ("value", "val", "count")
STRATA = ("gender", "sex", "age_bucket", "age_group", "age")
EVERYONE = ("overall", "all", "total", "all ages", "both", "both sexes")

EXPECTED = (*DATE, *REGION, *NEW_CASES, *CASES, *TOTAL_CASES, *SIGNAL, *VALUE)

_BOOKKEEPING = re.compile(
    r"unnamed:\d+|(?:row|record|geo)?(?:id|number)?|index|level0|uid|n|no\.?|#|weightsums?"
    r"|.*(?:stderr|samplesize).*|se|lag|issue|issuedate|asof|direction|missingvalue"
    r"|geotype|timetype|(?:data)?source|pop|population\d*|lat|latitude|lon|long|longitude"
    r"|iso[23]|code3|combinedkey|year|month|weekday|dayofweek|notes?|comments?"
)
_KEYS = frozenset(map(name_key, (*DATE, *REGION)))
_FROM_COUNTS = re.compile(r"case|death|confirmed|incidence|cumulative")


def is_bookkeeping(name: str) -> bool:
    """Whether a column says where, when or how well something was measured, rather than what."""
    return name_key(name) in _KEYS or _BOOKKEEPING.fullmatch(name_key(name)) is not None


def comes_from_counts(name: str) -> bool:
    """Whether a column is named like one made from the counts, which would give them away."""
    return _FROM_COUNTS.search(name.casefold()) is not None
