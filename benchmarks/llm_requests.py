"""Both sides of asking a mock on loopback, which takes 100 ms, whether each post has a cough.

Our time includes filling in the prompts, checking the replies and writing them to an empty cache.
"""

import json
import re
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from multiprocessing import Pipe, Process
from multiprocessing.connection import Connection

import numpy as np

from benchmarks.timing import Case, Outcome

DELAY = 0.1


class Slow(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        request = self.rfile.read(int(self.headers["Content-Length"]))
        odd = re.search(rb"[13579] of this cough", request)  # so that a mix-up would show
        content = json.dumps({"symptoms": ["cough"] if odd else []})
        reply = json.dumps({"choices": [{"message": {"content": content}}]}).encode()
        time.sleep(DELAY)
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_: object) -> None:
        pass


def _serve(parent: Connection) -> None:
    ThreadingHTTPServer.request_queue_size = 128
    server = ThreadingHTTPServer(("127.0.0.1", 0), Slow)
    parent.send(server.server_port)
    server.serve_forever()


def _url_and_posts(case: Case) -> tuple[str, list[str]]:
    here, there = Pipe()
    Process(target=_serve, args=[there], daemon=True).start()
    posts = [f"Day {number} of this cough." for number in range(case.count)]
    return f"http://127.0.0.1:{here.recv()}/v1", posts


def ours(case: Case) -> Outcome:
    url, posts = _url_and_posts(case)
    import openai.resources.chat  # noqa: F401  (neither side's imports are timed)

    from symptomlab.posts.llm import Endpoint, PromptClassifier

    with Outcome() as outcome:
        found = PromptClassifier(Endpoint(url, "m")).predict_proba(posts)
    outcome.answers = found["cough"].to_numpy(float)
    return outcome


def serial_loop(case: Case) -> Outcome:
    url, posts = _url_and_posts(case)
    import openai.resources.chat

    def ask(post: str) -> bool:
        reply = client.chat.completions.create(
            model="m", messages=[{"role": "user", "content": post}]
        )
        return "cough" in json.loads(reply.choices[0].message.content or "")["symptoms"]

    with Outcome() as outcome:
        http = openai.DefaultHttpxClient(trust_env=False)
        client = openai.OpenAI(base_url=url, api_key="none", http_client=http)
        found = [ask(posts[0])]
        outcome.start_up = outcome.so_far() - DELAY
        found += map(ask, posts[1:])
    outcome.answers = np.array(found, float)
    return outcome
