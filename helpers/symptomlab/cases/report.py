"""One self-contained HTML page about a set of estimates."""

import base64
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from symptomlab import plots
from symptomlab.cases.estimator import CaseEstimator
from symptomlab.pages import fill_page

MOST_PLOTS = 60
DAYS_SHOWN = 84  # of counts before a region's first estimate


def render_report(
    table: pd.DataFrame, estimates: pd.DataFrame, estimator: CaseEstimator, source: str
) -> str:
    """The page for `estimates`, which the fitted `estimator` made from `table`."""
    latest = estimates.sort_values("date").groupby("region").tail(1)
    latest = latest.sort_values(["estimate", "region"], ascending=[False, True])
    last_count = table.dropna(subset="cases").groupby("region")["date"].max()
    reported, estimated = table.groupby("region"), estimates.groupby("region")
    plots.use_style()
    pictures = {
        region: _picture(reported.get_group(region), estimated.get_group(region))
        for region in latest["region"].head(MOST_PLOTS)
    }
    return fill_page(
        Path(__file__).with_name("report.html.jinja"),
        source=source,
        rows=len(estimates),
        interval=f"{100 * estimator.interval:g}%",
        latest=latest.to_dict("records"),
        last_count=last_count.dt.date.to_dict(),
        pictures=pictures,
        weights=estimator.weights_.sort_values(key=abs, ascending=False).to_dict(),
        notes=table.attrs.get("notes", []),
    )


def _picture(reported: pd.DataFrame, estimated: pd.DataFrame) -> str:
    """A region's counts and estimates, as a PNG in base 64."""
    shown = reported[reported["date"] >= estimated["date"].min() - pd.Timedelta(days=DAYS_SHOWN)]
    figure = Figure(figsize=(4.6, 2.3))
    figure.set_layout_engine("none")  # saving crops the figure anyway
    ax = figure.subplots()
    ax.plot(shown["date"], shown["cases"], ".", color=plots.INK, markersize=4)
    ax.vlines(estimated["date"], estimated["lower"], estimated["upper"], color=plots.SKY, alpha=0.6)
    ax.plot(estimated["date"], estimated["estimate"], ".", color=plots.BLUE, markersize=5)
    ax.set(ylabel="New cases", ylim=(0, None))
    plots.date_axis(ax, ticks=5)
    return base64.b64encode(plots.to_png(figure)).decode()
