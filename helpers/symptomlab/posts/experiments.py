"""The recorded runs that compare the second paper's trained methods."""

from itertools import product
from typing import Any

import pandas as pd

from symptomlab.datasets.posts import load_corpus, load_posts
from symptomlab.posts.bootstrap import bootstrap, compare
from symptomlab.posts.checklist import answer_checklist, flip_accuracy, load_checklist, score_pairs
from symptomlab.posts.concepts import SYMPTOMS
from symptomlab.posts.methods import METHODS, TRAINED, split_for_validation, training_posts
from symptomlab.posts.recipe import SMALL_ENCODER, Recipe
from symptomlab.posts.recorded import main_runs
from symptomlab.posts.scoring import f1_by_symptom, predict
from symptomlab.posts.suite import Suite
from symptomlab.results import Experiment, load_results

AUXILIARY_WEIGHTS = (0.05, 0.10, 0.15, 0.20)
LARGE_ENCODER = "FacebookAI/roberta-large"
_VARIED = ("encoder", "epochs", "batch_size", "learning_rate", "auxiliary_weight", "seed")


def chosen_weight() -> float:
    """The auxiliary weight with the best macro F1 on validation posts, in the recorded search."""
    search = load_results("posts_weight_search").sort_values("auxiliary_weight")
    return float(search.loc[search["validation_macro_f1"].idxmax(), "auxiliary_weight"])


def _run_search(method: str, **settings: Any) -> pd.DataFrame:
    from symptomlab.posts.training import fine_tune

    fit, validation = split_for_validation(load_posts()[0])
    posts = training_posts(method, fit, validation)
    detector = fine_tune(posts, METHODS[method].objective, Recipe(**settings))
    development = load_checklist("development")
    scores = {
        "validation_macro_f1": f1_by_symptom(
            validation, predict(detector, validation["text"])
        ).mean(),
        "development_flip_accuracy": flip_accuracy(
            score_pairs(development, answer_checklist(detector, development))
        ),
    }
    return pd.DataFrame([scores]).round(4)


def _run_method(method: str, **settings: Any) -> pd.DataFrame:
    from symptomlab.posts.training import fine_tune

    posts = training_posts(method, *load_posts())
    return Suite.load().result_row(fine_tune(posts, METHODS[method].objective, Recipe(**settings)))


def _run_generator(method: str, generator: str, **settings: Any) -> pd.DataFrame:
    """Train with a small model's posts, or with as many of the corpus's."""
    from symptomlab.posts.training import fine_tune

    extra = load_results("posts_small_generator").query("method == @method")
    if generator == "corpus":
        extra = load_corpus(method).head(len(extra))
    posts = pd.concat([training_posts("baseline", *load_posts()), extra[["text", *SYMPTOMS]]])
    detector = fine_tune(posts, "symptoms", Recipe(**settings))
    return Suite.load().result_row(detector).assign(added_posts=len(extra))


def _run_comparison(tests: str, replicates: int, seed: int) -> pd.DataFrame:
    """Bootstrap the recorded answers, on the whole tests or on the sample that was prompted."""
    suite = Suite.load()
    answers = {str(method): suite.recorded(run) for method, run in main_runs().iterrows()}
    if tests == "sample":
        run = load_results("posts_prompting").iloc[-1]
        suite = suite.sample(run["posts"], run["sets_per_symptom"], run["supplementary"])
        answers[run["method"]] = suite.recorded(run)
    observed = pd.DataFrame({method: suite.score(given) for method, given in answers.items()})
    tables = {
        score: compare(observed.loc[score], resampled, "baseline")
        for score, resampled in bootstrap(suite, answers, replicates, seed).items()
    }
    by_symptom = pd.DataFrame(
        {m: f1_by_symptom(suite.posts, a.posts.loc[suite.posts.index]) for m, a in answers.items()}
    )
    tables |= {f"f1_{name}": scores.to_frame("score") for name, scores in by_symptom.iterrows()}
    return pd.concat(tables, names=["measure", "method"]).reset_index().round(4)


def _comparison_plan() -> list[dict[str, Any]]:
    return [{"tests": tests, "replicates": 1000, "seed": 0} for tests in ("whole", "sample")]


def _settings(method: str, **changes: Any) -> dict[str, Any]:
    if "auxiliary_weight" not in changes:
        changes["auxiliary_weight"] = (
            chosen_weight() if METHODS[method].objective == "multitask" else 0.0
        )
    recipe = Recipe(**changes)
    return {"method": method, **{name: getattr(recipe, name) for name in _VARIED}}


def _search_plan() -> list[dict[str, Any]]:
    return [
        _settings("calf", encoder=SMALL_ENCODER, auxiliary_weight=weight)
        for weight in AUXILIARY_WEIGHTS
    ]


def _methods_plan() -> list[dict[str, Any]]:
    ends = ("calf", "baseline")
    return [
        _settings("calf", encoder=LARGE_ENCODER),
        *(_settings(method) for method in reversed(TRAINED)),
        _settings("baseline", encoder=LARGE_ENCODER),
        *(_settings(method, seed=seed) for seed, method in product((1, 2), ends)),
        *(_settings(method, encoder=SMALL_ENCODER) for method in ends),
    ]


def _generator_plan() -> list[dict[str, Any]]:
    methods = load_results("posts_small_generator")["method"].unique()
    return [
        _settings(method, encoder=SMALL_ENCODER) | {"generator": generator}
        for method, generator in product(methods, ("corpus", "small"))
    ]


EXPERIMENTS = [
    Experiment("posts_weight_search", _run_search, _search_plan),
    Experiment("posts_methods", _run_method, _methods_plan),
    Experiment("posts_generators", _run_generator, _generator_plan),
    Experiment("posts_comparison", _run_comparison, _comparison_plan),
]
