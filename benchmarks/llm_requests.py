"""Time 200 requests to a mock endpoint on loopback that takes 100 ms over each.

    python benchmarks/llm_requests.py

The baseline is a plain loop over the `openai` client. Ours has its default settings, and its time
includes filling in the prompts, checking the replies and writing them to an empty cache.
"""

import json
import os
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from multiprocessing import Pipe, Process
from multiprocessing.connection import Connection
from tempfile import TemporaryDirectory

import openai

from symptomlab.posts.llm import Endpoint, PromptClassifier

POSTS = [f"Day {number} of this cough." for number in range(200)]
DELAY = 0.1
REPLY = json.dumps({"choices": [{"message": {"content": '{"symptoms": ["cough"]}'}}]}).encode()


class Slow(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        time.sleep(DELAY)
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(REPLY)))
        self.end_headers()
        self.wfile.write(REPLY)

    def log_message(self, *_: object) -> None:
        pass


def serve(parent: Connection) -> None:
    ThreadingHTTPServer.request_queue_size = 128
    server = ThreadingHTTPServer(("127.0.0.1", 0), Slow)
    parent.send(server.server_port)
    server.serve_forever()


def loop(url: str) -> None:
    http = openai.DefaultHttpxClient(trust_env=False)
    with openai.OpenAI(base_url=url, api_key="none", http_client=http) as client:
        for post in POSTS:
            client.chat.completions.create(model="m", messages=[{"role": "user", "content": post}])


def ours(url: str) -> None:
    assert PromptClassifier(Endpoint(url, "m")).predict_proba(POSTS)["cough"].all()


def seconds(job: Callable[[str], None], url: str) -> float:
    start = time.perf_counter()
    job(url)
    return time.perf_counter() - start


if __name__ == "__main__":
    here, there = Pipe()
    Process(target=serve, args=[there], daemon=True).start()
    url = f"http://127.0.0.1:{here.recv()}/v1"
    with TemporaryDirectory() as cache:
        os.environ["SYMPTOMLAB_CACHE"] = cache
        serial = seconds(loop, url)
        print(f"Serial loop     {serial:6.2f} s")
        for name in ("Concurrent", "From the cache"):
            taken = seconds(ours, url)
            print(f"{name:15} {taken:6.2f} s  {serial / taken:5.1f} times as fast")
