"""A chat model from Hugging Face, served on this machine for as long as it is needed."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from tempfile import TemporaryFile
from typing import Any

from symptomlab.errors import InputError
from symptomlab.posts.llm.cache import ReplyCache
from symptomlab.posts.llm.client import Endpoint, EndpointError

_HOST = "127.0.0.1"
# Small blocks let prompts share their common beginning, which is most of the work on a processor.
_BATCHING = "--continuous-batching --cb-block-size 16 --cb-num-blocks 512 --cb-max-batch-tokens 128"


@contextmanager
def local_endpoint(model: str, **settings: Any) -> Iterator[Endpoint]:
    """Start `transformers serve` on loopback, and stop it afterwards. `settings` are Endpoint's.

    It enforces no schema, and ignores the temperature unless the model's own settings sample.
    """
    if not all(map(find_spec, ("accelerate", "fastapi", "uvicorn"))):
        raise InputError("Serving a model needs `pip install 'transformers[serving]'`.")
    with socket.create_server((_HOST, 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", model]
    command += ["--host", _HOST, "--port", str(port), *_BATCHING.split()]
    environment = os.environ | {"HF_HUB_DISABLE_UPDATE_CHECK": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
    with (
        TemporaryFile() as log,
        subprocess.Popen(command, stdout=log, stderr=log, env=environment) as server,
    ):
        try:
            while not _listening(port):
                if server.poll() is not None:
                    log.seek(0)
                    said = log.read().decode(errors="replace").strip()[-500:]
                    raise EndpointError(f"The server for {model} stopped: {said}")
                time.sleep(0.2)
            defaults: dict[str, Any] = {
                "concurrency": 5,  # on a processor, attention costs the square of this
                "timeout": 600,
                "options": {"max_completion_tokens": 300},
                "cache": ReplyCache("transformers serve"),  # whichever port it has next time
            }
            yield Endpoint(f"http://{_HOST}:{port}/v1", model, **defaults | settings)
        finally:
            server.kill()


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_HOST, port)) == 0
