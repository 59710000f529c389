"""A Sphinx extension that drops the scripts of Thebe, which Jupyter Book always adds.

The book does not use Thebe's live code, and its settings, written twice, are an error on each page.
"""

from typing import Any

from sphinx.application import Sphinx


def _drop(_app: Sphinx, _page: str, _template: str, context: dict[str, Any], _tree: object) -> None:
    context["script_files"][:] = [
        script
        for script in context["script_files"]
        if "thebe" not in f"{script.filename} {script.attributes.get('body')}"
    ]


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("html-page-context", _drop, priority=900)
    return {"parallel_read_safe": True}
