"""The book's one style of figure."""

import io

import matplotlib.dates as mdates
import matplotlib.pyplot as plt
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
)
GREY, INK = "#999999", "#222222"
PALETTE = [BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY, INK]

_DPI = 130
_watermark: str | None = None


def use_style(watermark: str | None = None) -> None:
    """Apply the book's style. `watermark` then stamps every figure not captioned "Recorded"."""
    global _watermark
    _watermark = watermark
    sns.set_theme(
        style="whitegrid",
        palette=PALETTE,
        font_scale=0.85,
        rc={
            "figure.figsize": (7.5, 3.6),
            "figure.constrained_layout.use": True,
            "figure.titlesize": 11,
            "figure.titleweight": "bold",
            "axes.titlelocation": "left",
            "axes.spines.top": False,
            "axes.spines.right": False,
            "grid.color": "#E6E6E6",
            "legend.frameon": False,
            "text.parse_math": False,  # a dollar sign in a reader's label is a dollar sign
        },
    )


def date_axis(ax: Axes, ticks: int = 7) -> None:
    """Label the x axis with at most about `ticks` short dates."""
    locator = mdates.AutoDateLocator(minticks=max(ticks // 3, 2), maxticks=ticks)
    ax.xaxis.set_major_locator(locator)
    ax.xaxis.set_major_formatter(mdates.ConciseDateFormatter(locator, show_offset=False))


def to_png(figure: Figure) -> bytes:
    """The figure as a 256-colour PNG, a third of the usual size. Closes the figure."""
    full, small = io.BytesIO(), io.BytesIO()
    figure.savefig(full, format="png", dpi=_DPI, bbox_inches="tight")
    plt.close(figure)
    Image.open(full).convert("RGB").quantize(
        dither=Image.Dither.NONE, method=Image.Quantize.MAXCOVERAGE
    ).save(small, "png", optimize=True)
    return small.getvalue()


def show_figure(figure: Figure, title: str, caption: str, alt: str) -> None:
    """Show a figure under a `title` that states its finding, with a caption and alt text."""
    from IPython.display import Image as Picture
    from IPython.display import Markdown, display

    figure.suptitle(title, x=0.01, ha="left")
    if _watermark and not caption.startswith("Recorded"):
        figure.text(1, 0, _watermark, ha="right", va="top", color=RED, weight="bold")
    display(Picture(to_png(figure), alt=alt), Markdown(f"*{caption}*"))
