"""Serving a folder on loopback, and listing what a browser finds wrong with its pages."""

import threading
from collections import defaultdict
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urldefrag, urlsplit

DESKTOP, PHONE = {"width": 1366, "height": 768}, {"width": 360, "height": 740}
# The browser blocks and logs any other request. Playwright's routes would turn its cache off.
_ONLY_THIS_SERVER = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:"
_CHECKS = Path(__file__).with_suffix(".js")


@contextmanager
def serving(folder):
    """Yield the folder's address and the list of paths requested.

    The address has a path, as on GitHub Pages, so that a link from the root is a broken one.
    """
    requested = []

    class Handler(SimpleHTTPRequestHandler):
        def end_headers(self):
            self.send_header("Content-Security-Policy", _ONLY_THIS_SERVER)
            self.send_header("Cache-Control", "max-age=600")
            super().end_headers()

        def log_message(self, *_):
            requested.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder.parent)) as server:
        threading.Thread(target=partial(server.serve_forever, 0.05), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/{folder.name}/", requested
        finally:
            server.shutdown()


class Visitor:
    """A tab on the site at `address`. `faults` maps each kind of fault to its instances."""

    def __init__(self, context, address):
        self.address, self.faults = address, defaultdict(list)
        self.origin = f"http://{urlsplit(address).netloc}/"
        context.add_init_script(path=_CHECKS)
        self.page = context.new_page()
        self.page.on("console", self._on_console)
        self.page.on("pageerror", lambda error: self._note("console error", error.message))

    def _note(self, kind, *details):
        for detail in details:
            self.faults[kind].append(f"{self.page.url.removeprefix(self.address)}: {detail}")

    def _on_console(self, message):
        if message.type == "error":
            kind = (
                "outside request" if "Content Security Policy" in message.text else "console error"
            )
            self._note(kind, f"{message.text} {message.location['url']}")

    def open(self, name):
        self.page.goto(self.address + name)

    def look(self, size, scheme):
        self.page.set_viewport_size(size)
        self.page.emulate_media(color_scheme=scheme)
        self.page.evaluate("checks.settled()")

    def inspect(self, folder, names, screenshots=None):
        """Open each page: in light mode on a desktop and in dark mode on a phone."""
        links, anchors = {}, {}
        views = [(DESKTOP, "light"), (PHONE, "dark")]
        for name in names:
            self.open(name)
            for size, scheme in views:
                self.look(size, scheme)
                if screenshots:
                    picture = f"{Path(name).stem}-{size['width']}.png"
                    self.page.screenshot(path=Path(screenshots, picture))
                for kind, details in self.page.evaluate("checks.faults()").items():
                    self._note(kind, *(f"{detail} at {size['width']}px" for detail in details))
                if scheme == "dark":
                    self._note("faint text", *self.page.evaluate("checks.faintText()"))
            links[name], anchors[name] = self.page.evaluate("checks.linksAndAnchors()")
            views.reverse()  # the next page starts in this view, which saves a layout
        for name, targets in links.items():
            for link in sorted({link for link in targets if link.startswith(self.origin)}):
                path = unquote(urlsplit(link).path).removeprefix(f"/{folder.name}/")
                anchor = unquote(urldefrag(link).fragment)
                if not link.startswith(self.address) or not (folder / path).is_file():
                    self.faults["broken link"].append(f"{name}: {link}")
                elif anchor and anchor not in anchors.get(path, ()):
                    self.faults["broken anchor"].append(f"{name}: {link}")
        return dict(self.faults)
