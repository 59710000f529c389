"""Both sides of the paired bootstrap. Answers have an axis each for replicate, method and score."""

import numpy as np

from benchmarks.timing import Case, Outcome
from symptomlab.posts.bootstrap import bootstrap, resample_counts
from symptomlab.posts.checklist import score_pairs
from symptomlab.posts.concepts import SYMPTOMS
from symptomlab.posts.suite import Answers, Suite

METHODS = 10  # as many as chapter 8 trains


def _simulated_methods(suite: Suite) -> dict[str, Answers]:
    rng = np.random.default_rng(1)
    labels, fever = suite.posts[list(SYMPTOMS)] == 1, suite.supplementary["flu_or_fever"] == 1
    return {
        f"method {number}": Answers(
            labels ^ (rng.random(labels.shape) < 0.03),
            suite.checklist["text"].map(lambda _: rng.random() < 0.5),
            fever ^ (rng.random(len(fever)) < 0.1),
        )
        for number in range(METHODS)
    }


def ours(case: Case) -> Outcome:
    suite = Suite.load("practice")
    methods = _simulated_methods(suite)
    with Outcome() as outcome:
        scores = bootstrap(suite, methods, case.count)
    outcome.answers = np.stack(list(scores.values()), axis=-1)
    return outcome


def metrics_loop(case: Case) -> Outcome:
    from sklearn.metrics import accuracy_score, f1_score

    suite = Suite.load("practice")
    methods = _simulated_methods(suite).values()
    labels, fever = suite.posts[list(SYMPTOMS)], suite.supplementary["flu_or_fever"]
    keys = ["set", "symptom"]
    sets = suite.checklist.drop_duplicates(keys).set_index(keys, drop=False)["symptom"]
    # It is handed our side's resamples, untimed, so that the answers can be compared exactly.
    rng, strata = np.random.default_rng(0), (labels.groupby(list(SYMPTOMS)).ngroup(), sets, fever)
    counts = [resample_counts(s, case.size, rng)[: case.count].astype(int) for s in strata]
    scores = []
    with Outcome() as outcome:
        pairs = [score_pairs(suite.checklist, method.checklist) for method in methods]
        owner = sets.index.get_indexer(pairs[0].set_index(keys).index)
        cells = pairs[0].groupby(["contrast", "symptom"])["flipped"]
        share = (1 / cells.transform("size") / cells.ngroups).to_numpy()
        given = [
            (method.posts.to_numpy(), own["flipped"].to_numpy(), method.supplementary.to_numpy())
            for method, own in zip(methods, pairs, strict=True)
        ]
        truth, cases, every = labels.to_numpy(bool), fever.to_numpy(bool), np.ones(len(owner), bool)
        outcome.started()
        for post_counts, set_counts, fever_counts in zip(*counts, strict=True):
            drawn, others = (np.repeat(np.arange(len(c)), c) for c in (post_counts, fever_counts))
            weights = share * set_counts[owner]
            scores += [
                (
                    f1_score(truth[drawn], posts[drawn], average="macro"),
                    accuracy_score(every, flipped, sample_weight=weights, normalize=False),
                    f1_score(cases[others], called[others]),
                )
                for posts, flipped, called in given
            ]
    outcome.answers = np.reshape(scores, (case.count, METHODS, -1))
    return outcome
