"""Detectors that chapters share: trained once on this machine, then reopened."""

from dataclasses import replace

import pandas as pd
from filelock import FileLock

from symptomlab.paths import cache_folder
from symptomlab.posts.checkpoints import run_key
from symptomlab.posts.concepts import CONCEPTS, SYMPTOMS
from symptomlab.posts.detector import Detector
from symptomlab.posts.methods import Objective
from symptomlab.posts.recipe import Recipe
from symptomlab.posts.training import fine_tune


def train_once(posts: pd.DataFrame, objective: Objective, recipe: Recipe) -> Detector:
    """`fine_tune`, or the saved result of an earlier call with the same posts, settings and code."""
    if objective != "multitask":  # the weight plays no part, so it should not tell runs apart
        recipe = replace(recipe, auxiliary_weight=0.0)
    key = run_key(posts.filter(["text", *SYMPTOMS, *CONCEPTS]), recipe, objective)
    folder = cache_folder("detectors") / key
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            fine_tune(posts, objective, recipe, finish=lambda detector: detector.save(folder))
    return Detector.load(folder)
