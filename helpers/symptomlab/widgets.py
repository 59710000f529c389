"""Controls for a reader at a running notebook, and still stand-ins for everyone else.

A widget is dead without its kernel, so a chapter that a program executes stores only the stand-in.
"""

import html
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import ipywidgets
from IPython import get_ipython
from IPython.display import HTML, display


def slider(show: Callable[[Any], None], label: str, options: Mapping[str, Any], start: Any) -> None:
    """Call `show` with the value of the option that the reader slides to, beginning at `start`."""
    if _has_reader():
        _connect(
            show,
            ipywidgets.SelectionSlider(
                options=list(options.items()),
                value=start,
                description=label,
                continuous_update=False,
            ),
        )
    else:
        show(start)
        _stand_in("Run this chapter in JupyterLab to get a slider here.")


def text_box(show: Callable[[str], None], label: str, examples: Sequence[str]) -> None:
    """Call `show` with the text as the reader types it. The stand-in shows every example."""
    if _has_reader():
        _connect(show, ipywidgets.Text(examples[0], description=label))
    else:
        for text in examples:
            display(HTML(f"<p>{html.escape(label)}: <code>{html.escape(text)}</code></p>"))
            show(text)
        _stand_in("Run this chapter in JupyterLab to type your own.")


def _has_reader() -> bool:
    """A notebook's editor offers to answer `input()`. papermill and nbconvert do not."""
    kernel = getattr(get_ipython(), "kernel", None)
    return bool(kernel and kernel.get_parent().get("content", {}).get("allow_stdin"))


def _connect(show: Callable[[Any], None], control: ipywidgets.ValueWidget) -> None:
    control.layout.width = "90%"
    display(control, ipywidgets.interactive_output(lambda value: show(value), {"value": control}))


def _stand_in(note: str) -> None:
    display(HTML(f"<p><small>{note}</small></p>"))
