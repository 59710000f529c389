"""What the chapters download or train on their first run."""

from pathlib import Path

from huggingface_hub import try_to_load_from_cache

from symptomlab.errors import InputError
from symptomlab.posts.recipe import SMALL_ENCODER, Recipe

SHARED_METHODS = ("baseline", "calf")
_ENCODER_FILES = ("config.json", "model.safetensors", "tokenizer.json")


def encoder_folder() -> Path | None:
    """The chapters' encoder in Hugging Face's cache, if it is all there. Contacts nothing."""
    found = [try_to_load_from_cache(SMALL_ENCODER, name) for name in _ENCODER_FILES]
    return Path(str(found[0])).parent if all(isinstance(path, str) for path in found) else None


def fetch_encoder() -> Path:
    """`encoder_folder`, after a download if need be."""
    if folder := encoder_folder():
        return folder
    from symptomlab.posts.training import _pretrained

    _pretrained(SMALL_ENCODER)
    if folder := encoder_folder():
        return folder
    raise InputError(f"{SMALL_ENCODER} is not in Hugging Face's cache, even after loading it.")


def fetch_detectors(dataset: str) -> list[Path]:
    """The folders of the detectors that chapters 5 to 9 share, trained now if need be."""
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
