"""A Sphinx extension that writes formulas as MathML, so that pages need no script from a CDN."""

from importlib.resources import files

from docutils import nodes
from latex2mathml.converter import convert
from sphinx.application import Sphinx
from sphinx.writers.html5 import HTML5Translator


def _inline(translator: HTML5Translator, node: nodes.math) -> None:
    translator.body.append(convert(node.astext()))
    raise nodes.SkipNode


def _block(translator: HTML5Translator, node: nodes.math_block) -> None:
    translator.body.append(f'<div class="formula">{convert(node.astext(), display="block")}</div>')
    raise nodes.SkipNode


def _copy_font(app: Sphinx, _error: Exception | None) -> None:
    """Many systems have no font that can stretch a bracket or a sum, so the site carries one."""
    font = files("ziamath.fonts") / "STIXTwoMath-Regular.ttf"
    if app.builder.format == "html":
        (app.outdir / "_static").mkdir(parents=True, exist_ok=True)
        (app.outdir / "_static" / font.name).write_bytes(font.read_bytes())


def setup(app: Sphinx) -> dict[str, bool]:
    app.add_html_math_renderer("mathml", (_inline, None), (_block, None))
    app.connect("build-finished", _copy_font)
    return {"parallel_read_safe": True}
