import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from symptomlab.datasets.public import PublicFile
from symptomlab.errors import DataUnavailableError, InputError

BODY = b"date,cases\n" + b"2020-01-01,5\n" * 1000
HASH = hashlib.sha256(BODY).hexdigest()


class Origin(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        self.send_response(404 if self.path == "/missing" else 200)
        self.send_header("Content-Length", str(len(BODY)))
        self.end_headers()
        self.wfile.write({"/cut": BODY[:500], "/changed": BODY[::-1]}.get(self.path, BODY))

    def log_message(self, *_):
        pass


@pytest.fixture
def origin(tmp_path, monkeypatch):
    monkeypatch.setenv("SYMPTOMLAB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.delenv("SYMPTOMLAB_DATA", raising=False)
    monkeypatch.delenv("SYMPTOMLAB_OFFLINE", raising=False)
    with HTTPServer(("127.0.0.1", 0), Origin) as server:
        server.requests = []
        server.file = lambda path: PublicFile(
            "a.csv", f"http://127.0.0.1:{server.server_port}{path}", HASH
        )
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_file_is_downloaded_once(origin):
    assert origin.file("/good").fetch().read_bytes() == BODY
    origin.file("/good").fetch()
    assert origin.requests == ["/good"]


@pytest.mark.parametrize(
    ("path", "cause"), [("/cut", "failed"), ("/missing", "failed"), ("/changed", "wrong hash")]
)
def test_a_bad_download_leaves_nothing_behind(origin, tmp_path, path, cause):
    with pytest.raises(DataUnavailableError, match=cause):
        origin.file(path).fetch()
    assert [file for file in tmp_path.rglob("*") if file.is_file()] == []
    assert origin.requests == [path]


def test_a_damaged_download_is_replaced(origin):
    origin.file("/good").fetch().write_bytes(b"damaged")
    assert origin.file("/good").fetch().read_bytes() == BODY


def test_offline_asks_nobody(origin, monkeypatch):
    monkeypatch.setenv("SYMPTOMLAB_OFFLINE", "1")
    with pytest.raises(DataUnavailableError, match="SYMPTOMLAB_DATA"):
        origin.file("/good").fetch()
    assert origin.requests == []


def test_the_named_folder_is_used_and_checked(origin, tmp_path, monkeypatch):
    monkeypatch.setenv("SYMPTOMLAB_DATA", str(tmp_path))
    (tmp_path / "a.csv").write_bytes(BODY)
    assert origin.file("/good").fetch().samefile(tmp_path / "a.csv")
    (tmp_path / "a.csv").write_bytes(b"edited")
    with pytest.raises(InputError, match="not the published file") as raised:
        origin.file("/good").fetch()
    assert not isinstance(raised.value, DataUnavailableError)  # so no quiet switch to practice data
    assert (tmp_path / "a.csv").read_bytes() == b"edited"
    assert origin.requests == []
