"""From `benchmarks.csv` to the book's page."""

from pathlib import Path

import pandas as pd
from jinja2 import Environment, StrictUndefined

from benchmarks import resampling, surveys, tuning
from benchmarks.jobs import JOBS

MEMORY_LIMIT_MB = 6000
COLUMNS = [
    *("job", "title", "size", "unit", "seconds", "cpu_seconds", "limit", "peak_memory_mb"),
    *("peer", "peer_timed_on", "peer_seconds", "peer_cpu_seconds", "ratio", "target"),
    *("measure", "our_score", "peer_score", "as_accurate", "hardware", "date", "format"),
]


def write_up(results: pd.DataFrame) -> str:
    rows = [row for _, row in results.reindex(columns=COLUMNS).iterrows()]
    compared = [row for row in rows if pd.notna(row["peer"])]
    chapters = [row for row in rows if row["job"] == "chapter"]
    timed = [row for row in rows if row["job"] != "chapter"]
    verdicts = [_verdict(row) for row in compared if pd.notna(row["target"])]
    template = Path(__file__).with_name("page.md.jinja").read_text("utf-8")
    jinja = Environment(undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    return jinja.from_string(template).render(
        machines=sorted({f"{row['hardware']} on {row['date']}" for row in timed}),
        met=verdicts.count("met"),
        targets=len(verdicts),
        absent=[name for name in JOBS if name not in {row["job"] for row in rows}],
        comparisons=[_comparison(row) for row in compared],
        commands=[_command(row) for row in timed if pd.isna(row["peer"])],
        chapters=[_chapter(row) for row in chapters],
        memory_limit=f"{MEMORY_LIMIT_MB / 1000:g} GB",
        names=list(JOBS),
        surveys=surveys,
        tuning=tuning,
        resampling=resampling,
    )


def _verdict(row: pd.Series) -> str:
    if row["ratio"] < row["target"]:
        return "**missed**"
    worse = pd.notna(row["as_accurate"]) and not row["as_accurate"]
    return "**missed** on accuracy" if worse else "met"


def _comparison(row: pd.Series) -> list[str]:
    sampled = f" † {row['peer_timed_on']:,.0f}" if row["peer_timed_on"] < row["size"] else ""
    # Rounded down, so that a miss never reads as the target.
    ratio = f"{row['ratio'] * 10 // 1 / 10:,.1f}×"
    target = f"{row['target']:g}×, {_verdict(row)}" if pd.notna(row["target"]) else "none"
    times = _seconds(row["seconds"]), _seconds(row["peer_seconds"]) + sampled
    return [row["title"], _input(row), row["peer"], *times, ratio, target, _accuracy(row)]


def _accuracy(row: pd.Series) -> str:
    if pd.isna(row["measure"]):
        return "Not compared"
    if pd.isna(row["peer_score"]):
        return f"{row['measure']}: {row['our_score']:.1%}"
    places = 3 if row["peer_score"] < 1 else 1
    return f"{row['measure']} {row['our_score']:,.{places}f}; peer {row['peer_score']:,.{places}f}"


def _command(row: pd.Series) -> list[str]:
    limit = row["limit"]
    target = f"under {limit:g} s, {_met(row['seconds'] < limit)}" if pd.notna(limit) else "none"
    return [row["title"], _input(row), _seconds(row["seconds"]), target]


def _chapter(row: pd.Series) -> list[str]:
    memory = row["peak_memory_mb"]
    cells = f"{row['seconds']:,.0f}", f"{memory / 1000:.1f}", _met(memory <= MEMORY_LIMIT_MB)
    return [f"`{row['title']}`", *cells]


def _met(within: bool) -> str:
    return "met" if within else "**missed**"


def _input(row: pd.Series) -> str:
    return f"{row['size']:,.0f} {row['unit']}" if pd.notna(row["unit"]) and row["unit"] else ""


def _seconds(seconds: float) -> str:
    return f"{seconds:,.{2 if seconds < 1 else 1 if seconds < 100 else 0}f}"
