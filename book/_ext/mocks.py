"""A Sphinx extension that keeps `autodoc_mock_imports` in force while the pages are read.

autodoc mocks them only while it imports our modules. It then imports each base class's module in
search of comments, which would load PyTorch after all.
"""

from contextlib import ExitStack
from typing import Union

from sphinx.application import Sphinx
from sphinx.ext.autodoc.mock import _MockObject, mock


def setup(app: Sphinx) -> dict[str, bool]:
    # Sphinx's mocks cannot otherwise stand in an annotation such as `Tensor | None`.
    _MockObject.__or__ = _MockObject.__ror__ = lambda one, other: Union[one, other]  # noqa: UP007
    reading = ExitStack()

    def start(*_: object) -> None:
        reading.enter_context(mock(app.config.autodoc_mock_imports))

    app.connect("env-before-read-docs", start)
    app.connect("env-updated", lambda *_: reading.close())
    return {"parallel_read_safe": True}
