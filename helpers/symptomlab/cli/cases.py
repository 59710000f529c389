"""`symptomlab estimate`, `backtest` and `forecast`."""

import argparse
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from symptomlab.cli.options import add_scheduler
from symptomlab.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_READER_OPTIONS = (
    "cumulative new_counts date_order decimal date_column region_column cases_column signals"
)


def add_commands(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser("estimate", help="estimate the rows whose cases are empty")
    parser.add_argument("--out", type=Path, required=True, metavar="CSV")
    parser.add_argument("--report", type=Path, metavar="HTML", help="also write a page of plots")
    parser.add_argument("--interval", type=float, default=0.9, help="coverage (default: 0.9)")
    _add_reader_options(parser)
    parser.set_defaults(handler=_estimate)

    parser = commands.add_parser("backtest", help="score the estimator on your own file's past")
    parser.add_argument("--out", type=Path, metavar="CSV", help="write every estimate scored")
    parser.add_argument("--horizon", type=int, default=28, help="days to hide (default: 28)")
    parser.add_argument(
        "--cutoff",
        type=date.fromisoformat,
        action="append",
        metavar="YYYY-MM-DD",
        help="last day of known counts; repeat for more (default: up to six recent ones)",
    )
    parser.add_argument("--forecast", action="store_true", help="hide the later signals too")
    add_scheduler(parser)
    _add_reader_options(parser)
    parser.set_defaults(handler=_backtest)

    parser = commands.add_parser("forecast", help="forecast the days after the file ends")
    parser.add_argument("--out", type=Path, required=True, metavar="CSV")
    parser.add_argument("--days", type=int, default=28, help="1 to 28 (default: 28)")
    parser.add_argument("--weekly", action="store_true", help="totals of weeks ending on Saturday")
    parser.add_argument("--hub", action="store_true", help="23 quantiles in the hubverse format")
    parser.add_argument("--target", help="the hub's name for what is forecast; implies --hub")
    _add_reader_options(parser)
    parser.set_defaults(handler=_forecast)


def _add_reader_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="date, region, cases and signals")
    group = parser.add_argument_group("reading FILE")
    group.add_argument("--cases", type=Path, metavar="FILE", help="take the counts from this file")
    group.add_argument("--cumulative", action="store_true", help="the counts are running totals")
    group.add_argument("--new-counts", action="store_true", help="they are not, however they look")
    group.add_argument("--date-order", choices=["dmy", "mdy", "ymd"], help="how to read 03/04/2020")
    group.add_argument("--decimal", choices=[".", ","], metavar="MARK", help="'.' or ','")
    for role in ("date", "region", "cases"):
        group.add_argument(f"--{role}-column", metavar="NAME", help="if it is not found by itself")
    group.add_argument(
        "--signals",
        type=lambda names: [name.strip() for name in names.split(",")],
        metavar="A,B",
        help="the only columns to use as signals",
    )


def _read(arguments: argparse.Namespace, *outputs: Path | None) -> "pd.DataFrame":
    from symptomlab.datasets.surveillance import read_surveillance
    from symptomlab.files import refuse_overwriting

    for output in filter(None, outputs):
        refuse_overwriting(output, arguments.file, arguments.cases)
    options = {name: getattr(arguments, name) for name in _READER_OPTIONS.split()}
    return read_surveillance(arguments.file, arguments.cases, **options)


def _write(table: "pd.DataFrame", path: Path) -> None:
    from symptomlab.datasets.tables import write_table

    counts = ["estimate", "lower", "upper", "wis", "value"]
    write_table(table.round(dict.fromkeys(counts, 3)), path)
    print(f"Wrote {len(table):,} rows to {path}")


def _estimate(arguments: argparse.Namespace) -> None:
    if arguments.report and arguments.report.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{arguments.report}: give the report a name that ends in .html.")
    if arguments.report and arguments.report.resolve() == arguments.out.resolve():
        raise InputError("--out and --report name the same file.")
    table = _read(arguments, arguments.out, arguments.report)

    from symptomlab.cases.estimator import CaseEstimator, estimate_missing
    from symptomlab.files import replacing

    estimator = CaseEstimator(interval=arguments.interval)
    estimates = estimate_missing(table, estimator)
    if estimates.empty:
        print("No row has an empty count. For the days after the file ends, use `forecast`.")
    if not arguments.report:
        _write(estimates, arguments.out)
        return

    from symptomlab.cases.report import render_report

    with replacing(arguments.report) as draft:  # neither output changes unless both can
        draft.write_text(render_report(table, estimates, estimator, arguments.file.name), "utf-8")
        _write(estimates, arguments.out)
    print(f"Wrote {arguments.report}")


def _backtest(arguments: argparse.Namespace) -> None:
    if not 1 <= arguments.horizon <= 365:
        raise InputError(f"--horizon must be from 1 to 365 days, not {arguments.horizon}.")
    table = _read(arguments, arguments.out)

    from symptomlab.cases.backtest import backtest, recent_cutoffs, summarise

    cutoffs = sorted(set(arguments.cutoff or recent_cutoffs(table, arguments.horizon)))
    results = backtest(
        table,
        cutoffs,
        arguments.horizon,
        forecast=arguments.forecast,
        scheduler=arguments.scheduler,
    )
    days = ", ".join(f"{day:%Y-%m-%d}" for day in cutoffs)
    print(f"Counts were hidden for {arguments.horizon} days after each of {days}.\n")
    print(f"{'':20}{'MAE':>12}{'Relative MAE':>14}{'WIS':>12}{'In 90% interval':>17}")
    for method, row in summarise(results).iterrows():
        print(
            f"{method:20}{row.mae:12,.2f}{row.relative_mae:14.2f}"
            f"{row.wis:12,.2f}{row.coverage:17.1%}"
        )
    if arguments.out:
        _write(results, arguments.out)


def _forecast(arguments: argparse.Namespace) -> None:
    table = _read(arguments, arguments.out)

    from symptomlab.cases.forecast import forecast, to_hub
    from symptomlab.cases.panel import report_days, to_weeks

    if arguments.weekly and report_days(table) == 1:
        table = to_weeks(table)
    forecasts = forecast(table, arguments.days)
    if arguments.hub or arguments.target:
        _write(to_hub(forecasts, arguments.target), arguments.out)
    else:
        names = {0.5: "estimate", 0.05: "lower", 0.95: "upper"}
        _write(forecasts[["region", "date", *names]].rename(columns=names), arguments.out)
