"""A Sphinx extension that adds the launch and repository buttons once `repository.url` is set."""

from sphinx.application import Sphinx
from sphinx.config import Config


def _add_buttons(_app: Sphinx, config: Config) -> None:
    options = config.html_theme_options
    if address := options.get("repository_url"):
        options["repository_url"] = address.rstrip("/").removesuffix(".git")
        options["repository_provider"] = "gitlab" if "//gitlab." in address else "github"
        options["use_repository_button"] = True
    else:
        options["launch_buttons"] = {}  # the theme fails on a button with nowhere to point


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("config-inited", _add_buttons)
    return {"parallel_read_safe": True}
