"""The figure of the front page and the README.

`python -m symptomlab.publishing.headline` rewrites the README's copy.
"""

import io

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from symptomlab import plots
from symptomlab.files import replacing
from symptomlab.paths import PROJECT
from symptomlab.publishing.findings import Figures, Findings, load_findings

README_COPY = PROJECT / "book" / "findings.png"


def draw(findings: Findings, *, stacked: bool = False) -> bytes:
    """A PNG of two panels, side by side or, for a phone, one above the other."""
    plots.use_style()
    figure = Figure(figsize=(4.2, 5.4) if stacked else (8.2, 2.7))
    grid = figure.add_gridspec(*((2, 1) if stacked else (1, 2)), wspace=0.04, hspace=0.04)
    surveys, posts = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
    surveys.suptitle("Surveys: estimating daily cases", x=0.01, ha="left")
    posts.suptitle("Posts: detecting symptom reports", x=0.01, ha="left")
    _draw_errors(surveys.subplots(), _errors(findings))
    _draw_detectors(posts.subplots(), _detectors(findings))
    return plots.to_png(figure)


def describe(findings: Findings) -> str:
    """The figure's alt text, which gives every number in it."""
    errors = "; ".join(f"{name}, {error:.0f}" for name, error in _errors(findings).items())
    detectors = "; ".join(
        f"{name}, {scores['macro_f1']:.3f} and {scores['flip_accuracy']:.3f}"
        for name, scores in _detectors(findings).items()
    )
    return (
        f"Two bar charts. Mean error in daily cases on the survey paper's test rows: {errors}. "
        f"Macro F1 on MedWeb and flip accuracy on our checklist: {detectors}."
    ).replace("\n", " ")


def _errors(findings: Findings) -> dict[str, float]:
    return {
        "Last week's mean": findings.ours["carry_forward"],
        "Paper's network, not\nchosen on test rows": findings.ours["resnet"],
        "As published,\nchosen on test rows": findings.paper["resnet"],
        "Our estimator": findings.ours["estimator"],
    }


def _detectors(findings: Findings) -> dict[str, Figures]:
    detectors = {
        name: {score: findings.ours[score][method] for score in ("macro_f1", "flip_accuracy")}
        for name, method in (("Plain\nfine-tuning", "baseline"), ("Paper's\nmethod", "calf"))
    }
    return detectors | {"Our best\ndetector": findings.best}


def _draw_errors(ax: Axes, errors: dict[str, float]) -> None:
    colours = [plots.GREY, plots.GREY, "white", plots.GREEN]
    bars = ax.barh(list(errors), list(errors.values()), 0.62, color=colours)
    bars[2].set(edgecolor=plots.GREY, hatch="///")
    ax.bar_label(bars, fmt="%.0f", padding=3)
    ax.set(xlabel="Mean error in cases (lower is better)", xlim=(0, 1.15 * max(errors.values())))
    ax.invert_yaxis()
    ax.grid(False, axis="y")


def _draw_detectors(ax: Axes, detectors: dict[str, Figures]) -> None:
    rows = np.arange(len(detectors))
    for score, label, colour, offset in (
        ("macro_f1", "Usual test (F1)", plots.ORANGE, -0.19),
        ("flip_accuracy", "Contrasting pairs", plots.BLUE, 0.19),
    ):
        values = [scores[score] for scores in detectors.values()]
        bars = ax.barh(rows + offset, values, 0.36, color=colour, label=label)
        ax.bar_label(bars, fmt="%.3f", padding=3)
    ax.set_yticks(rows, list(detectors))
    ax.set(xlabel="Score (higher is better)", xlim=(0, 1.15), xticks=np.linspace(0, 1, 5))
    ax.invert_yaxis()
    ax.grid(False, axis="y")
    ax.legend(ncols=2, loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0, handlelength=1)


def write_readme_copy() -> None:
    """The file carries its alt text, by which a test can tell that its numbers are current."""
    findings, notes = load_findings(), PngInfo()
    notes.add_text("Description", describe(findings))
    with replacing(README_COPY) as draft:
        Image.open(io.BytesIO(draw(findings))).save(draft, pnginfo=notes, optimize=True)
    print(f"Wrote {README_COPY}")


if __name__ == "__main__":
    write_readme_copy()
