"""Prompts: Jinja text files in which a line such as `--- user` starts each message."""

import json
import re
import shutil
from pathlib import Path
from typing import Any

from jinja2 import FileSystemLoader, StrictUndefined, TemplateError, TemplateSyntaxError
from jinja2.sandbox import SandboxedEnvironment

from symptomlab.errors import InputError
from symptomlab.files import replacing
from symptomlab.posts.concepts import CONCEPTS, SYMPTOMS

Messages = list[dict[str, str]]

FOLDER = Path(__file__).with_name("prompts")
NAMES = sorted(file.stem for file in FOLDER.glob("*.txt"))
_ROLE = re.compile(r"^--- *(system|user|assistant) *$", re.MULTILINE)
_CONTROL_TOKEN = re.compile(r"<(?=[^\s\d])|\[(?=/?[A-Z_]+\])")


class Post(str):
    """Text from outside, which a prompt shows as a JSON string on one line.

    So it cannot close its quotes, start a message, or spell one of a chat model's control tokens.
    """

    def quoted(self) -> str:
        text = json.dumps(self, ensure_ascii=False)
        return _CONTROL_TOKEN.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


class Prompts:
    """The project's prompts, with any file of the same name in `folder` taking its place."""

    def __init__(self, folder: str | Path | None = None) -> None:
        if folder is not None:
            files = sorted(Path(folder).glob("[!.]*.txt"))
            if not files:
                raise InputError(f"{folder} has no prompts; `symptomlab llm prompts` writes some.")
            if unknown := [file for file in files if file.stem not in NAMES]:
                raise InputError(f"{unknown[0]} is not one of the prompts: {', '.join(NAMES)}.")
        self._folder = folder
        self._jinja = SandboxedEnvironment(
            loader=FileSystemLoader([folder or FOLDER, FOLDER], encoding="utf-8-sig"),
            undefined=StrictUndefined,
            trim_blocks=True,
            keep_trailing_newline=True,
            auto_reload=False,
            finalize=lambda value: value.quoted() if isinstance(value, Post) else value,
        )
        self._jinja.globals |= {"symptoms": SYMPTOMS, "concepts": CONCEPTS}
        for name in NAMES if folder else []:  # a slip in a late stage's file stops the run now
            self._template(name)

    def render(self, name: str, **values: Any) -> Messages:
        template = self._template(name)
        try:
            text = template.render(values)
        except (TemplateError, TypeError) as error:
            raise InputError(f"The prompt {template.filename} cannot be filled: {error}.") from None
        before, *parts = _ROLE.split(text)
        if before.strip() or parts[-2:-1] != ["user"]:
            raise InputError(
                f"{template.filename} must start with a line `--- system` or `--- user`, "
                "and end with a message from the user."
            )
        for key, value in values.items():
            if isinstance(value, Post) and value.quoted() not in text:
                raise InputError(f"{template.filename} must have {{{{ {key} }}}} in it.")
        return [
            {"role": role, "content": content.strip()}
            for role, content in zip(parts[::2], parts[1::2], strict=True)
        ]

    def _template(self, name: str) -> Any:
        try:
            return self._jinja.get_template(f"{name}.txt")
        except TemplateSyntaxError as error:
            raise InputError(f"{error.filename}, line {error.lineno}: {error.message}") from None
        except UnicodeDecodeError:
            raise InputError(f"{name}.txt in {self._folder} is not UTF-8 text.") from None


def copy_prompts(folder: str | Path) -> None:
    """Write the prompts to `folder` for editing. None that is already there is replaced."""
    if there := [name for name in NAMES if Path(folder, f"{name}.txt").exists()]:
        raise InputError(f"{folder} already has {there[0]}.txt; name a new folder.")
    for name in NAMES:
        with replacing(Path(folder, f"{name}.txt")) as draft:
            shutil.copyfile(FOLDER / f"{name}.txt", draft)
