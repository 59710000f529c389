"""Checked, concurrent and cached replies from an OpenAI-compatible endpoint."""

import json
import os
import re
import threading
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from multiprocessing.pool import ThreadPool
from typing import Any
from urllib.parse import urlsplit

import openai
from pydantic import BaseModel, ValidationError
from tqdm import tqdm

from symptomlab.errors import InputError
from symptomlab.posts.llm.cache import Reply, ReplyCache
from symptomlab.posts.llm.prompting import Messages

_GIVE_UP_AFTER = 30  # unusable replies, with not one usable
_HEADERS = {"host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"}
_HEADERS |= {"x-stainless-raw-response"}  # the library reads this one back
_LOOPBACK = {"localhost", "127.0.0.1", "::1", "0.0.0.0"}
_SHORTEST_SECRET = 8  # local servers take words such as "none" for a key, and posts use them too


class EndpointError(InputError):
    """The endpoint cannot be reached, or gives nothing usable."""


class _UnusableError(Exception):
    def __init__(self, kind: str, detail: str = "", content: str = "") -> None:
        self.kind, self.detail, self.content = kind, detail, content


@dataclass
class Usage:
    """What an endpoint has been asked so far. Calls include those that were repeated."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    usable: int = 0
    cached: int = 0
    unusable: Counter[str] = field(default_factory=Counter)
    """Questions left with no answer, by cause: refused, cut off, malformed or rejected."""

    def __str__(self) -> str:
        causes = ", ".join(f"{count:,} {kind}" for kind, count in sorted(self.unusable.items()))
        return (
            f"{self.calls:,} calls, {self.input_tokens:,} tokens in and {self.output_tokens:,} out."
            f" Replies: {self.usable:,} new, {self.cached:,} from the cache, "
            f"{self.unusable.total():,} unusable{f' ({causes})' if causes else ''}."
        )


class Endpoint:
    """A model at an address that you name, such as `http://localhost:11434/v1`.

    A key is sent only if `key_variable` names the environment variable that holds it. `timeout` is
    in seconds a call. `options` are further fields of each request; None removes one of ours.
    """

    def __init__(
        self,
        url: str,
        model: str,
        key_variable: str | None = None,
        *,
        concurrency: int = 16,
        timeout: float = 120,
        retries: int = 5,
        options: Mapping[str, Any] | None = None,
        cache: ReplyCache | bool = True,
        progress: bool = False,
    ) -> None:
        self.url, self.model = _checked_url(url), model
        if not model:
            raise InputError("Name the model that the endpoint should use.")
        if not (1 <= concurrency <= 256 and timeout > 0 and retries >= 0):
            raise InputError(
                "The concurrency must be 1 to 256, the timeout over 0 and the retries 0 or more."
            )
        self.concurrency, self.timeout, self.retries = concurrency, timeout, retries
        self.options, self.progress = dict(options or {}), progress
        self.usage = Usage()
        self.last_problem = ""
        self._cache = ReplyCache(self.url) if cache is True else cache or None
        self._key_variable = key_variable
        self._key()
        self._lock = threading.Lock()

    def __repr__(self) -> str:
        return f"Endpoint({self.url!r}, {self.model!r})"

    def ask(
        self,
        prompts: Sequence[Messages],
        schema: type[Reply],
        temperature: float = 0,
        draws: Sequence[str] | None = None,
    ) -> list[Reply | None]:
        """A reply for each prompt, in order, or None where there was no usable one.

        Equal prompts share a reply, unless `draws` gives them different names.
        """
        fields = {
            "temperature": temperature,
            "max_completion_tokens": 2000,
            "response_format": {
                "type": "json_schema",
                "json_schema": {
                    "name": schema.__name__,
                    "strict": True,
                    "schema": schema.model_json_schema(),
                },
            },
        } | self.options
        fields = {name: value for name, value in fields.items() if value is not None}
        questions = [
            json.dumps([self.model, fields, prompt, draw])
            for prompt, draw in zip(prompts, draws or [""] * len(prompts), strict=True)
        ]
        # Sorting puts like prompts together, so that a server can reuse their beginnings.
        distinct = sorted(set(questions))
        failed = threading.Event()

        def answer(client: openai.OpenAI, question: str) -> tuple[str, Reply | None]:
            """Once one question has ended the run, no thread sends another."""
            try:
                return question, None if failed.is_set() else self._answer(client, question, schema)
            except Exception:
                failed.set()
                raise

        # Unlike an executor, this pool lets Ctrl-C end the program while calls are still waiting.
        with self._connect() as client, ThreadPool(self.concurrency) as pool:
            answers = pool.imap_unordered(partial(answer, client), distinct)
            replies = dict(
                tqdm(answers, total=len(distinct), unit="reply", disable=not self.progress)
            )
        return [replies[question] for question in questions]

    def nothing_usable(self) -> EndpointError:
        """The error for a job that has nothing to show."""
        return EndpointError(
            f"{self.model} at {self.url} gave nothing usable. {self.last_problem}".strip()
        )

    def _answer(self, client: openai.OpenAI, question: str, schema: type[Reply]) -> Reply | None:
        if self._cache and (cached := self._cache.get(question, schema)):
            with self._lock:
                self.usage.cached += 1
            return cached
        _, fields, messages, _ = json.loads(question)
        try:
            reply = self._reply(client, messages, fields, schema)
        except _UnusableError as problem:
            with self._lock:
                self.usage.unusable[problem.kind] += 1
                self.last_problem = f"The last was {problem.kind}. {problem.detail}".strip()
                failures, successes = self.usage.unusable.total(), self.usage.usable
            if failures >= _GIVE_UP_AFTER and successes + self.usage.cached == 0:
                raise self.nothing_usable() from None
            return None
        if self._cache:
            self._cache.put(question, reply)
        with self._lock:
            self.usage.usable += 1
        return reply

    def _reply(
        self, client: openai.OpenAI, messages: Messages, fields: dict, schema: type[Reply]
    ) -> Reply:
        try:
            return self._parse(self._call(client, messages, fields), schema)
        except _UnusableError as problem:
            if not problem.content:
                raise
            # Many servers do not enforce a schema, but their models mend a fault that is named.
            correction = [
                {"role": "assistant", "content": problem.content},
                {"role": "user", "content": f"{problem.detail} Reply again, with the JSON alone."},
            ]
        return self._parse(self._call(client, messages + correction, fields), schema)

    def _call(self, client: openai.OpenAI, messages: Any, fields: dict) -> str:
        try:
            response = client.chat.completions.with_raw_response.create(
                model=self.model, messages=messages, extra_body=fields
            )
        except openai.APIError as error:
            failure = self._explain(error)
        else:
            return self._content(response.text)
        raise failure  # out here, it has no link to the library's error, which may quote the key

    def _explain(self, error: openai.APIError) -> Exception:
        resume = "Run it again to go on from the replies in the cache."
        if isinstance(error, openai.APITimeoutError):
            return EndpointError(f"{self.url} did not answer within {self.timeout:g} s. {resume}")
        if not isinstance(error, openai.APIStatusError):
            return EndpointError(f"{self.url} cannot be reached. Is the server running? {resume}")
        status = error.status_code
        if status in (401, 403):  # these messages often quote a part of the key
            cause = (
                f"It refused the key in {self._key_variable}."
                if self._key_variable
                else "No key was sent: name the environment variable that holds one."
            )
            return EndpointError(f"{self.url} answered {status}. {cause}")
        if status < 400:
            return EndpointError(f"{self.url} redirects elsewhere. Name the final address.")
        said = " ".join(self._hide_key(str(error.body or "")).split())[:300]
        if status in (400, 413, 422):  # may be about this post alone, as with a content filter
            return _UnusableError("rejected", f"The server answered {status}: {said}")
        hint = "Check the model's name, and the /v1 of the address." if status == 404 else resume
        return EndpointError(f"{self.url} answered {status}: {said} {hint}")

    def _content(self, text: str) -> str:
        try:
            completion = _Completion.model_validate_json(text)
        except ValidationError:
            completion = _Completion(choices=[])
        if completion.usage:
            with self._lock:
                self.usage.input_tokens += completion.usage.prompt_tokens or 0
                self.usage.output_tokens += completion.usage.completion_tokens or 0
        if not completion.choices:
            raise _UnusableError("malformed", "It was not a chat completion.")
        choice = completion.choices[0]
        if choice.message.refusal or choice.finish_reason == "content_filter":
            raise _UnusableError("refused")
        if choice.finish_reason == "length":
            raise _UnusableError("cut off", "The option max_completion_tokens sets the limit.")
        return choice.message.content or ""

    def _parse(self, content: str, schema: type[Reply]) -> Reply:
        answer = content.rpartition("</think>")[2]
        try:
            reply = schema.model_validate_json(answer[answer.find("{") : answer.rfind("}") + 1])
        except ValidationError as error:
            fault = error.errors()[0]
            detail = f"{'.'.join(map(str, fault['loc'])) or 'The reply'}: {fault['msg']}."
            if fault["type"] == "literal_error":  # shown the whole list, a small model copies it
                said = self._hide_key(json.dumps(fault["input"]))[:80]
                detail = f"{said} is not allowed in {fault['loc'][0]}."
            raise _UnusableError("malformed", self._hide_key(detail), content) from None
        if self._hide_key(text := reply.model_dump_json()) != text:
            raise _UnusableError("malformed", "It quoted the key.")
        return reply

    def _connect(self) -> openai.OpenAI:
        return openai.OpenAI(
            base_url=self.url,
            api_key="unused",  # or the library would take OPENAI_API_KEY
            timeout=self.timeout,
            max_retries=self.retries,
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False,
                # A proxy would take posts meant for this machine off it.
                trust_env=urlsplit(self.url).hostname not in _LOOPBACK,
                event_hooks={"request": [self._prepare]},
            ),
        )

    def _prepare(self, request: Any) -> None:
        # The library adds headers from OPENAI_* variables, which were not set for this endpoint.
        for name in set(request.headers) - _HEADERS:
            del request.headers[name]
        if key := self._key():
            request.headers["Authorization"] = f"Bearer {key}"
        with self._lock:
            self.usage.calls += 1

    def _key(self) -> str:
        """Read when needed, so that no object holds it."""
        if self._key_variable is None:
            return ""
        key = os.environ.get(self._key_variable, "").strip()
        if not key:  # the name is not quoted, since it may be the key itself, given by mistake
            raise InputError(
                "The key's environment variable is not set. Give the variable's name, such as "
                "OPENAI_API_KEY, and not the key."
            )
        if not re.fullmatch(r"[\w.~+/=:-]+", key, re.ASCII):
            raise InputError(f"{self._key_variable} holds a space, quote or other stray character.")
        return key

    def _hide_key(self, text: str) -> str:
        key = self._key()
        return text.replace(key, "[key]") if len(key) >= _SHORTEST_SECRET else text


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message = _Message()
    finish_reason: str | None = None


class _Tokens(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(BaseModel):
    """The parts that we read. The library's own type takes any JSON without checking it."""

    choices: list[_Choice]
    usage: _Tokens | None = None


def _checked_url(url: str) -> str:
    try:
        parts = urlsplit(url := (url or "").strip())
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or re.search(r"\s", url):
        raise InputError("Name the endpoint by its address, such as http://localhost:11434/v1.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise InputError(
            "The endpoint's address must have no password, ? or #. "
            "Put a key in an environment variable, and name that."
        )
    return url.rstrip("/").removesuffix("/chat/completions")
