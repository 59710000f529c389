"""A tile map: every region gets a square of the same size, so that small ones stay visible."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

_STATES = """
.. .. .. .. .. .. .. .. .. .. ME
.. .. .. .. .. WI .. .. .. VT NH
WA ID MT ND MN IL MI .. NY MA ..
OR NV WY SD IA IN OH PA NJ CT RI
CA UT CO NE MO KY WV VA MD DE ..
.. AZ NM KS AR TN NC SC DC .. ..
.. .. .. OK LA MS AL GA .. .. ..
HI AK .. TX .. .. .. .. FL .. ..
"""


def tile_map(values: pd.Series, label: str) -> Figure:
    """Colour each region by its value. US states keep their places; other regions fill a grid."""
    tiles = np.array([row.split() for row in _STATES.strip().splitlines()])
    if not values.index.isin(tiles.ravel()).all():
        width = int(np.ceil(np.sqrt(1.5 * len(values))))
        tiles = np.array([*values.index, *[".."] * (-len(values) % width)]).reshape(-1, width)
    grid = values.reindex(tiles.ravel()).to_numpy(float).reshape(tiles.shape)
    figure, ax = plt.subplots(figsize=(7.5, 4.6))
    sns.heatmap(
        grid,
        annot=tiles,
        fmt="",
        cmap="Blues",
        vmin=0,
        square=True,
        linewidths=2,
        cbar_kws={"label": label, "shrink": 0.7},
        ax=ax,
    )
    for row, column in np.argwhere(np.isnan(grid) & (tiles != "..")):
        ax.text(
            column + 0.5,
            row + 0.5,
            f"{tiles[row, column]}\nno data",
            ha="center",
            va="center",
            size=7,
        )
    ax.set_axis_off()
    return figure
