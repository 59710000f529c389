"""A Sphinx extension that fills in the pages whose front matter is `template: true`, with Jinja.

A page can use `ours`, `paper` and `best` (see `findings`), `verdict`, `rules`, `headline_figure()`
and `modules(folder)`. A name that does not exist stops the build.
"""

from base64 import b64encode
from functools import cache
from html import escape
from typing import Any

from jinja2 import Environment, StrictUndefined
from sphinx.application import Sphinx

from symptomlab.paths import PACKAGE

MARK = "---\ntemplate: true\n---\n"


def fill(template: str, values: dict[str, Any]) -> str:
    """`template` with `values`. The filter `places` rounds, and `percent` shows a share."""
    jinja = Environment(undefined=StrictUndefined, trim_blocks=True)
    jinja.filters["places"] = lambda value, places=0: f"{value:,.{places}f}".replace("-", "−")
    jinja.filters["percent"] = lambda share, places=0: f"{share:.{places}%}"
    return jinja.from_string(template).render(values)


@cache
def page_values() -> dict[str, Any]:
    # Imported here, so that a book with no such page does not wait for pandas and seaborn.
    from symptomlab.publishing import findings, headline, verdicts

    found = findings.load_findings()

    def headline_figure() -> str:
        wide, tall = (
            "data:image/png;base64," + b64encode(headline.draw(found, stacked=stacked)).decode()
            for stacked in (False, True)
        )
        return (
            f'<div class="headline"><picture><source media="(max-width: 600px)" srcset="{tall}">'
            f'<img src="{wide}" alt="{escape(headline.describe(found))}"></picture></div>'
        )

    return {
        **vars(found),
        "verdict": verdicts.verdicts(found),
        "rules": verdicts,
        "headline_figure": headline_figure,
        "modules": _modules,
    }


def _modules(folder: str) -> list[str]:
    """The full names of the modules in one folder of the package."""
    files = sorted((PACKAGE / folder).glob("[!_]*.py"))
    return [".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts) for file in files]


def _fill_page(app: Sphinx, _name: str, source: list[str]) -> None:
    if source[0].startswith(MARK):
        app.env.note_reread()  # its figures can change while its file does not
        source[0] = fill(source[0].removeprefix(MARK), page_values())


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("source-read", _fill_page)
    return {"parallel_read_safe": True}
