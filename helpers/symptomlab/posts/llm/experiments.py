"""Recorded runs of small chat models, each served on loopback by the run itself."""

from collections.abc import Iterable

import pandas as pd
import psutil

from symptomlab.datasets.posts import load_posts
from symptomlab.posts.llm import Endpoint, PromptClassifier, augment, local_endpoint
from symptomlab.posts.suite import Suite
from symptomlab.results import Experiment

CLASSIFIER = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
GENERATOR = "HuggingFaceTB/SmolLM2-360M-Instruct"


class _Tolerant(PromptClassifier):
    """Scores an unusable reply as finding no symptom. The run records how many there were."""

    def predict_proba(self, texts: Iterable[str]) -> pd.DataFrame:
        return self.answers(texts).fillna(0)


def prompting(
    method: str, model: str, posts: int, sets_per_symptom: int, supplementary: int
) -> pd.DataFrame:
    """A local model's scores on a sample of the three tests."""
    suite = Suite.load().sample(posts, sets_per_symptom, supplementary)
    with local_endpoint(model, options={"max_completion_tokens": 100}) as endpoint:
        return suite.result_row(_Tolerant(endpoint)).assign(**_costs(endpoint))


def small_generator(method: str, model: str, count: int) -> pd.DataFrame:
    """Posts that a small model writes from the training part of the project's own base posts."""
    with local_endpoint(model, options={"max_completion_tokens": 60}) as endpoint:
        posts = augment(load_posts("practice")[0], method, count, endpoint)
        return posts.assign(base_id=posts.get("base_id"), **_costs(endpoint))


def _costs(endpoint: Endpoint) -> dict[str, float]:
    """The calls and seconds leave out the `cached` replies, which a resumed run already had."""
    server = psutil.Process().children(recursive=True)
    return {
        "unusable": endpoint.usage.unusable.total(),
        "calls": endpoint.usage.calls,
        "cached": endpoint.usage.cached,
        "server_cpu_seconds": round(sum(sum(process.cpu_times()[:2]) for process in server), 1),
    }


_SAMPLE = {"posts": 80, "sets_per_symptom": 1, "supplementary": 40}
EXPERIMENTS = [
    Experiment(
        "posts_prompting",
        prompting,
        lambda: [{"method": "prompt-local", "model": CLASSIFIER} | _SAMPLE],
    ),
    Experiment(
        "posts_small_generator",
        small_generator,
        lambda: [{"method": "mgenda", "model": GENERATOR, "count": 304}],
    ),
]
