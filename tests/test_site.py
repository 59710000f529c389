"""The rendered site in a real browser, and the proof that each of its checks can fail."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
import yaml
from browsing import DESKTOP, PHONE, Visitor, serving
from playwright.sync_api import expect, sync_playwright

from symptomlab.paths import PROJECT
from symptomlab.publishing.findings import load_findings

CHAPTER = "notebooks/03_global_and_local"
PATIENCE = 90_000  # milliseconds; a busy machine is no fault of the site
expect.set_options(timeout=PATIENCE)


def render(folder):
    """Run plain Jupyter Book with no data or model, and return Python's log of its imports."""
    nothing = dict.fromkeys(
        ["SYMPTOMLAB_DATA", "SYMPTOMLAB_CACHE", "HF_HOME"], str(folder / "none")
    )
    offline = {"SYMPTOMLAB_OFFLINE": "1", "HF_HUB_OFFLINE": "1", "PYTHONPROFILEIMPORTTIME": "1"}
    done = subprocess.run(
        [
            Path(sys.executable).with_name("jupyter-book"),
            "build",
            "-W",
            "--keep-going",
            "-q",
            folder,
        ],
        env=os.environ | nothing | offline,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, re.sub(r"import time:.*\n", "", done.stderr)
    return done.stderr


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("book")
    for name in ("book", "notebooks", "data"):
        shutil.copytree(PROJECT / name, folder / name)
    for name in ("_config.yml", "_toc.yml"):
        shutil.copy(PROJECT / name, folder)
    (folder / "_build").mkdir()
    (folder / "_build/imports.log").write_text(render(folder))
    return folder / "_build/html"


@pytest.fixture(scope="module")
def chromium(request):
    with sync_playwright() as playwright:
        names = [
            "chromium",
            "google-chrome",
            "chromium-browser",
            playwright.chromium.executable_path,
        ]
        program = next(filter(None, map(shutil.which, names)), None)
        if program is None:
            give_up = pytest.fail if request.config.getoption("--require-data") else pytest.skip
            give_up("the browser tests of the site need Chromium: `playwright install chromium`")
        # The rule also stops what a page's policy cannot: leaving the site, and the browser's own traffic.
        yield playwright.chromium.launch(
            executable_path=program,
            args=["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
        )


@pytest.fixture
def context(chromium):
    with chromium.new_context(viewport=DESKTOP, reduced_motion="reduce") as context:
        context.set_default_timeout(PATIENCE)
        yield context


@pytest.fixture
def reader(context, site):
    with serving(site) as (address, _):
        visitor = Visitor(context, address)
        yield visitor
        assert not visitor.faults


@pytest.mark.book
def test_jupyter_book_alone_renders_the_stored_outputs(site):
    page = (site / f"{CHAPTER}.html").read_text(encoding="utf-8")
    assert re.search(r">826\.05</td>\s*<td[^>]*>826\.05<", page)
    assert not re.search(r'<script[^>]+src="https?://', page)
    assert "<math" in page


@pytest.mark.book
def test_every_page_of_the_book_is_on_the_site(site):
    pages = [path.relative_to(PROJECT) for path in (PROJECT / "book").rglob("*.md")]
    assert [page for page in pages if not (site / page.with_suffix(".html")).exists()] == []


@pytest.mark.book
def test_the_reference_has_the_docstrings_and_loads_no_framework(site):
    for page, name in [
        ("cases", "symptomlab.cases.estimator.CaseEstimator"),
        ("posts", "symptomlab.posts.training.fine_tune"),
    ]:
        html = (site / f"book/api/{page}.html").read_text(encoding="utf-8")
        assert re.search(rf'(?s)id="{name}">(?:(?!</dt>).)*</dt>\s*<dd><p>\w', html)
    imported = (site.parent / "imports.log").read_text()
    assert "pandas.core" in imported
    assert not re.search(r" (torch\._C|tensorflow\.python)", imported)


@pytest.mark.book
def test_no_page_has_a_fault(context, site):
    pages = {path.relative_to(site).as_posix() for path in site.rglob("*.html")}
    pages = sorted(name for name in pages - {"index.html"} if not name.startswith("_"))
    assert {"book/index.html", f"{CHAPTER}.html", "search.html"} <= set(pages)
    with serving(site) as (address, _):
        faults = Visitor(context, address).inspect(site, pages, os.getenv("SYMPTOMLAB_SCREENSHOTS"))
    assert not faults, yaml.safe_dump(faults, width=200)


@pytest.mark.book
def test_the_front_page_shows_the_findings_in_one_screen(reader):
    reader.open("")
    reader.page.wait_for_url("**/book/index.html")
    error = load_findings().ours["estimator"]
    expect(reader.page.get_by_text(f"Our estimator scores {error:.0f},")).to_be_in_viewport(ratio=1)
    expect(reader.page.get_by_text("Start Part II.")).to_be_in_viewport(ratio=1)
    expect(reader.page.locator(".headline img")).to_be_in_viewport(ratio=1)


@pytest.mark.book
@pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_search_finds_a_chapter(reader, size):
    reader.page.set_viewport_size(size)
    reader.open("book/index.html")
    reader.page.locator("button.search-button__button:visible").click()
    reader.page.locator("input[type=search]:visible").fill("occlusion")
    reader.page.keyboard.press("Enter")
    reader.page.locator("#search-results a", has_text="Error analysis").first.click()
    expect(reader.page.locator("article h1")).to_contain_text("Error analysis")


@pytest.mark.book
def test_the_switch_turns_dark_mode_on_and_it_stays(reader):
    reader.open("book/index.html")
    root = reader.page.locator("html")
    expect(root).to_have_attribute("data-theme", "light")
    reader.page.locator(".theme-switch-button:visible").click()
    reader.open(f"{CHAPTER}.html")
    expect(root).to_have_attribute("data-theme", "dark")
    expect(reader.page.locator("body")).to_have_css("background-color", re.compile(r"\(\d\d?,"))
    assert reader.page.evaluate("checks.faintText()") == []


@pytest.mark.book
def test_a_chapter_downloads_as_its_notebook(reader):
    reader.open(f"{CHAPTER}.html")
    reader.page.get_by_label("Download this page").click()
    with reader.page.expect_download() as download:
        reader.page.get_by_role("link", name=".ipynb").click()
    assert download.value.suggested_filename == f"{Path(CHAPTER).name}.ipynb"
    assert nbformat.read(download.value.path(), 4) == nbformat.read(PROJECT / f"{CHAPTER}.ipynb", 4)


@pytest.mark.book
@pytest.mark.parametrize("address", ["", "https://example.org/you/book.git"])
def test_launch_buttons_follow_the_one_address(tmp_path, address):
    for folder in ("_ext", "_static"):
        shutil.copytree(PROJECT / "book" / folder, tmp_path / "book" / folder)
    config = yaml.safe_load((PROJECT / "_config.yml").read_text(encoding="utf-8"))
    config["repository"]["url"] = address
    (tmp_path / "_config.yml").write_text(yaml.safe_dump(config))
    (tmp_path / "_toc.yml").write_text("format: jb-book\nroot: toy\n")
    toy = nbformat.v4.new_notebook(cells=[nbformat.v4.new_markdown_cell("# A toy")])
    nbformat.write(toy, tmp_path / "toy.ipynb")
    render(tmp_path)
    page = (tmp_path / "_build/html/toy.html").read_text(encoding="utf-8")
    links = set(re.findall(r'<a href="(https?://[^"]+)"', page))
    binder = (
        "https://mybinder.org/v2/git/https%3A//example.org/you/book/main?urlpath=lab/tree/toy.ipynb"
    )
    assert links == ({"https://example.org/you/book", binder} if address else set())


SOUND = """<!doctype html><link rel="icon" href="data:,"><meta name="viewport" content="width=device-width">
<article><h1 id="top">Costs $5, or $6</h1><a href="page.html#top">Up</a><math><mi>x</mi></math>
<div style="overflow-x: auto"><p style="width: 900px">A wide table</p></div>{}</article>"""
FLAWS = [
    ("", set()),
    ('<a href="gone.html">Gone</a>', {"broken link"}),
    ('<a href="/page.html">From the root</a>', {"broken link"}),
    ('<a href="#bottom">Down</a>', {"broken anchor"}),
    ('<img src="page.html" alt="Not a picture">', {"broken image"}),
    ('<img src="dot.svg" alt="dot.svg">', {"missing alt text"}),
    ("<script>missing()</script>", {"console error"}),
    ('<script src="gone.js"></script>', {"console error"}),
    ("<p>Let $x_1$ be</p>", {"unrendered formula"}),
    (r"<math><mi>\unknown</mi></math>", {"unrendered formula"}),
    ('</article><p style="width: 500px">Wide on a phone</p>', {"sideways scrolling"}),
    ('<div style="overflow: hidden"><p style="width: 500px">Cut</p></div>', {"sideways scrolling"}),
    (
        "<style>@media (prefers-color-scheme: dark) { h1 { background: #222 } }</style>",
        {"faint text"},
    ),
]


def inspect_page(context, folder, flaw):
    (folder / "page.html").write_text(SOUND.format(flaw))
    (folder / "dot.svg").write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'
    )
    with serving(folder) as (address, _):
        return set(Visitor(context, address).inspect(folder, ["page.html"]))


@pytest.mark.parametrize(("flaw", "faults"), FLAWS, ids=range(len(FLAWS)))
def test_each_check_catches_its_flaw_and_no_other(context, tmp_path, flaw, faults):
    assert inspect_page(context, tmp_path, flaw) == faults


def test_a_request_to_another_server_is_blocked_and_reported(context, tmp_path):
    with serving(tmp_path) as (other, requested):
        faults = inspect_page(context, tmp_path, f'<script src="{other}dot.svg"></script>')
    assert "outside request" in faults
    assert requested == []
