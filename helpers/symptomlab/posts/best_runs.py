"""The recorded runs behind the best detector: its ablation, and its scores on the tests."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from symptomlab.datasets.posts import load_corpus, load_posts
from symptomlab.paths import cache_folder
from symptomlab.posts.best import BEST_MIXTURE, BEST_RECIPE, Mixture
from symptomlab.posts.checklist import (
    answer_checklist,
    flip_accuracy,
    load_checklist,
    load_wider_checklist,
    score_pairs,
    steadiness,
)
from symptomlab.posts.concepts import SYMPTOMS
from symptomlab.posts.methods import split_for_validation
from symptomlab.posts.recipe import SMALL_ENCODER
from symptomlab.posts.scoring import Classifier, f1, f1_by_symptom, predict
from symptomlab.results import Experiment, load_results

MEASURES = {
    "macro_f1": "MedWeb macro F1",
    "flip_accuracy": "Flip accuracy",
    "wider_flip_accuracy": "Wider flip accuracy",
    "steadiness": "Steadiness",
    "forum_f1": "Forum micro F1",
}
_STEPS: dict[str, dict[str, Any]] = {
    "CALF's posts": {"files": "mcouda", "repeats": 1, "roughened": 0.0, "pool_by_label": False},
    "Base and MGenDA posts": {"files": "mcouda base mgenda"},
    "Contrast sets and pairs": {"files": "mcouda base mgenda contrasts pairs"},
    "Forum posts": {"files": "mcouda base mgenda contrasts pairs forum"},
    "Repeats and roughening": {"repeats": 3, "roughened": 0.2},
    "Pooling by symptom": {"pool_by_label": True},
}
"""The ablation. Each step keeps the changes of those before it."""


def load_forum(part: str = "test") -> pd.DataFrame:
    """Model-written posts in the style of forums, which no detector trains on."""
    posts = load_corpus("forum_held_out")
    return posts[posts["part"] == part].reset_index(drop=True)


def ablation() -> pd.DataFrame:
    """The recorded ablation, with a row for each step, in order."""
    return load_results("posts_ablation").set_index("step").loc[list(_STEPS)]


def measure(classifier: Classifier, medweb: pd.DataFrame, part: str) -> dict[str, float]:
    """The `MEASURES` and their details, on `medweb` and that part of the project's own tests."""
    by_symptom = f1_by_symptom(medweb, predict(classifier, medweb["text"]))
    checklist, wider, forum = load_checklist(part), load_wider_checklist(part), load_forum(part)
    pairs = score_pairs(checklist, answer_checklist(classifier, checklist))
    answers = answer_checklist(classifier, wider)
    wider_pairs, steady = score_pairs(wider, answers), steadiness(wider, answers)
    truth = np.ravel(forum[list(SYMPTOMS)])
    called = np.ravel(predict(classifier, forum["text"])[list(SYMPTOMS)])
    flips = pd.concat([pairs, wider_pairs]).groupby("contrast", sort=False)
    return {
        "macro_f1": by_symptom.mean(),
        "flip_accuracy": flip_accuracy(pairs),
        "wider_flip_accuracy": flip_accuracy(wider_pairs),
        "steadiness": steady.mean(),
        "forum_f1": float(f1(truth, called)),
        "forum_precision": (truth & called).sum() / max(called.sum(), 1),
        "forum_recall": (truth & called).sum() / truth.sum(),
        **{f"f1 {name}": score for name, score in by_symptom.items()},
        **{f"flip {name}": flip_accuracy(rows) for name, rows in flips},
        **{f"steady {name}": share for name, share in steady.items()},
    }


def _run_step(
    step: str, files: str, repeats: int, roughened: float, **settings: Any
) -> pd.DataFrame:
    from symptomlab.posts.training import fine_tune

    train, test = load_posts()
    fit, validation = split_for_validation(train)
    posts = Mixture(files.split(), repeats, roughened).posts(fit, pd.concat([validation, test]))
    detector = fine_tune(posts, "multitask", replace(BEST_RECIPE, **settings))
    scores = measure(detector, validation, "development")
    return pd.DataFrame([{"posts": len(posts)} | scores]).round(4)


def _ablation_plan() -> list[dict[str, Any]]:
    plan: list[dict[str, Any]] = []
    settings = {"encoder": SMALL_ENCODER, "learning_rate": 8e-5, "seed": 0}
    for step, changes in _STEPS.items():
        settings = settings | changes
        # A step with few posts gets more passes, or it would lose for want of steps alone.
        epochs = 3 if not plan else 1 if "contrasts" in str(settings["files"]) else 2
        plan.append({"step": step, **settings, "epochs": epochs})
    return plan


def _run_best(preset: str, **settings: Any) -> pd.DataFrame:
    """Train as `symptomlab train` does, and test the saved detector in each of its forms."""
    from symptomlab.posts.int8 import open_detector
    from symptomlab.posts.suite import Suite
    from symptomlab.posts.training import fine_tune, saver

    train, test = load_posts()
    posts, recipe = BEST_MIXTURE.posts(train, test), replace(BEST_RECIPE, **settings)
    folder = cache_folder("detectors") / preset
    fine_tune(
        posts, "multitask", recipe, finish=saver(folder, posts, method=preset, dataset="real")
    )
    rows = []
    for form in ("int8", "full"):
        detector = open_detector(folder, int8=form == "int8")
        row = {"form": form, "posts": len(posts), **measure(detector, test, "test")}
        rows.append(row | Suite.load().result_row(detector).iloc[0].to_dict())
    return pd.DataFrame(rows).round(4)


def _best_plan() -> list[dict[str, Any]]:
    return [
        {"preset": "best"}
        | {name: getattr(BEST_RECIPE, name) for name in ("encoder", "epochs", "seed")}
    ]


EXPERIMENTS = [
    Experiment("posts_ablation", _run_step, _ablation_plan),
    Experiment("posts_best", _run_best, _best_plan),
]
