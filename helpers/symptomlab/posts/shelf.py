"""Detectors that chapters share: trained once on this machine, then reopened."""

import hashlib
from dataclasses import replace
from pathlib import Path

import pandas as pd
from filelock import FileLock

from symptomlab.paths import cache_folder
from symptomlab.posts.concepts import CONCEPTS, SYMPTOMS
from symptomlab.posts.detector import Detector
from symptomlab.posts.methods import Objective
from symptomlab.posts.recipe import Recipe
from symptomlab.posts.training import fine_tune

_TRAINING_CODE = ("training.py", "network.py", "adapters.py", "detector.py")


def train_once(posts: pd.DataFrame, objective: Objective, recipe: Recipe) -> Detector:
    """`fine_tune`, or the saved result of an earlier call with the same posts, settings and code."""
    if objective != "multitask":  # the weight plays no part, so it should not tell runs apart
        recipe = replace(recipe, auxiliary_weight=0.0)
    digest = hashlib.sha256(repr((objective, recipe)).encode())
    digest.update(posts.filter(["text", *SYMPTOMS, *CONCEPTS]).to_csv(index=False).encode())
    for name in _TRAINING_CODE:
        digest.update(Path(__file__).with_name(name).read_bytes())
    for file in sorted(Path(recipe.encoder).glob("*")):  # an encoder in a folder can be retrained
        digest.update(f"{file.resolve()} {file.stat().st_mtime_ns}".encode())
    folder = cache_folder("detectors") / digest.hexdigest()[:16]
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            fine_tune(posts, objective, recipe).save(folder)
    return Detector.load(folder)
