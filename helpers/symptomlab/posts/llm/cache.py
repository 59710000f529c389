"""Usable replies on disk, so that a stopped run resumes and nothing is paid for twice."""

import hashlib
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from symptomlab.files import replacing
from symptomlab.paths import cache_folder

FORMAT = 1
Reply = TypeVar("Reply", bound=BaseModel)


class ReplyCache:
    """The replies of one `server`. Each is a file, written whole, so runs can share the folder."""

    def __init__(self, server: str) -> None:
        self.server = server
        self.folder = cache_folder("replies") / f"v{FORMAT}"
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # replies may quote posts

    def get(self, question: str, schema: type[Reply]) -> Reply | None:
        try:
            return schema.model_validate_json(self._path(question).read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    def put(self, question: str, reply: BaseModel) -> None:
        with replacing(self._path(question)) as draft:
            draft.write_text(reply.model_dump_json(), encoding="utf-8")

    def _path(self, question: str) -> Path:
        name = hashlib.sha256(f"{self.server}\n{question}".encode()).hexdigest()
        return self.folder / name[:2] / f"{name}.json"
