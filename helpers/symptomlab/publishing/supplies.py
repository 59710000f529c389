"""What the chapters download or train on their first run."""

from pathlib import Path

from huggingface_hub import try_to_load_from_cache

from symptomlab.errors import InputError
from symptomlab.posts.recipe import SMALL_ENCODER, Recipe
from symptomlab.publishing.execute import read_notebook
from symptomlab.publishing.parameters import declared_parameters

SHARED_METHODS = ("baseline", "calf")
_ENCODER_FILES = (
    ("config.json",),
    ("model.safetensors", "pytorch_model.bin"),
    ("tokenizer.json", "vocab.json", "vocab.txt"),
)


def encoders(root: Path) -> list[str]:
    """The names on the Hugging Face Hub that the book's chapters have as their `encoder`."""
    names = {SMALL_ENCODER}
    for path in (root / "notebooks").glob("*.ipynb"):
        if parameter := declared_parameters(read_notebook(path)).get("encoder"):
            names.add(parameter.default)
    return sorted(name for name in names if not Path(name).is_dir())


def encoder_folder(name: str) -> Path | None:
    """An encoder's folder in Hugging Face's cache, if it is all there. Contacts nothing."""
    found = [
        [path for file in forms if isinstance(path := try_to_load_from_cache(name, file), str)]
        for forms in _ENCODER_FILES
    ]
    return Path(found[0][0]).parent if all(found) else None


def fetch_encoder(name: str) -> Path:
    """`encoder_folder`, after a download if need be."""
    if folder := encoder_folder(name):
        return folder
    from symptomlab.posts.training import load_encoder

    load_encoder(name)
    if folder := encoder_folder(name):
        return folder
    raise InputError(f"{name} is not in Hugging Face's cache, even after loading it.")


def fetch_detectors(dataset: str) -> list[Path]:
    """The folders of the detectors that the chapters on posts share, trained now if need be."""
    from symptomlab.datasets.posts import load_posts
    from symptomlab.posts.experiments import chosen_weight
    from symptomlab.posts.methods import METHODS, training_posts
    from symptomlab.posts.shelf import train_once

    recipe = Recipe(SMALL_ENCODER, auxiliary_weight=chosen_weight())
    detectors = (
        train_once(training_posts(name, *load_posts(dataset)), METHODS[name].objective, recipe)
        for name in SHARED_METHODS
    )
    return [Path(detector.tokenizer.name_or_path) for detector in detectors]
