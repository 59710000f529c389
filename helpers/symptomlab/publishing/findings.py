"""The book's findings: our figures and the papers', for the pages that quote them.

Ours are read from `data/results/`, which holds runs on the real data. So they need no data set,
model or network, and are the same in the practice edition.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from symptomlab.datasets.papers import paper_table
from symptomlab.posts.checklist import flip_table, load_checklist, score_pairs
from symptomlab.posts.recipe import Recipe
from symptomlab.posts.recorded import short_name
from symptomlab.posts.suite import SCORES, unpack
from symptomlab.results import FOLDER, load_results

Figures = dict[str, Any]
_NETWORKS = ["cnn", "resnet"]
_CONTEXT = ["timing", "recovery", "uncertainty"]


@dataclass(frozen=True)
class Findings:
    ours: Figures
    paper: Figures
    best: Figures
    """The recorded row of the best detector's 8-bit form."""


def load_findings(results: Path = FOLDER) -> Findings:
    """The figures in the folder of recorded `results`, beside the papers'."""
    best = load_results("posts_best", results).query("form == 'int8'").iloc[-1].to_dict()
    best["encoder"] = short_name(best["encoder"])
    ours = _survey(results) | _kept(results) | _posts(results)
    return Findings(ours, _papers(), best)


def _survey(results: Path) -> Figures:
    networks = load_results("survey_networks", results)
    national = networks.query("region == 'all'")
    honest = national.query("checkpoint == 'validation'")
    runs = pd.concat([load_results("survey_classical", results), honest])
    errors = runs.pivot_table("mae", "model", "level").loc[_paper_errors().index]
    gaps = errors / _paper_errors() - 1
    states = networks.query("model == 'resnet' and region != 'all'").pivot_table(
        "mae", ["checkpoint", "region"], "level"
    )
    wins = (states["local"] < states["global"]).groupby("checkpoint").sum()
    peeking = national.query("checkpoint == 'all_test'").pivot_table("mae", "model", "level")
    by_count = load_results("survey_signals", results).groupby("signals")["mae"].mean()
    return _from_errors(errors) | {
        "resnet_peeking": peeking.loc["resnet", "local"],
        "classical_gap": gaps.drop(_NETWORKS).abs().max(axis=None),
        "states_won": wins["validation"],
        "states_won_peeking": wins["all_test"],
        "carry_forward": load_results("survey_baseline", results)["mae"].item(),
        "fifteen_signals": by_count[15],
        "all_signals": by_count[35],
    }


def _paper_errors() -> pd.DataFrame:
    return paper_table("survey_models").pivot_table("mae", "model", "level")


def _from_errors(errors: pd.DataFrame) -> Figures:
    """What the claims need of a table of errors, with a row a model and a column a level."""
    return {
        "resnet": errors.loc["resnet", "local"],
        "best_rival": errors["local"].drop("resnet").min(),
        "linear": errors.loc["linear", "global"],
        "local_wins": (errors["local"] < errors["global"]).sum(),
        "models": len(errors),
        "local_losers": list(errors.index[errors["local"] >= errors["global"]]),
    }


def _kept(results: Path) -> Figures:
    kept = load_results("key_figures", results).set_index("name")["value"]
    return {
        "commonest_top_five": kept["commonest_top_five"],
        "shared_within_region": kept["shared_within_region"],
        "estimator": kept["paper_mae"],
        "relative_mae": kept["held_out_relative_mae"],
        "coverage": kept["coverage"],
    }


def _posts(results: Path) -> Figures:
    every = load_results("posts_methods", results)
    usual = every[every["encoder"] == Recipe().encoder]
    runs = usual.query("seed == 0").set_index("method")
    by_seed = usual.groupby("method")["flip_accuracy"]
    by_encoder = every.query("seed == 0").pivot_table("flip_accuracy", "encoder", "method")
    tests = load_results("posts_comparison", results).query("tests == 'whole'")
    writers = load_results("posts_generators", results).groupby("generator")["flip_accuracy"].mean()
    baseline, calf = (_flips(runs.loc[method]) for method in ("baseline", "calf"))
    return _from_scores(runs, baseline.mean(axis="columns")) | {
        "encoder": short_name(Recipe().encoder),
        "p": tests.pivot_table("p", "method", "measure").to_dict(),
        "seed_spread": (by_seed.max() - by_seed.min()).max(),
        "by_encoder": by_encoder[["baseline", "calf"]].rename(index=short_name).to_dict("index"),
        "symptoms_improved": (calf.mean() > baseline.mean()).sum(),
        "symptoms": calf.shape[1],
        "weakest_symptom": calf.mean().min(),
        "rho": runs["flip_accuracy"].corr(runs["flu_or_fever_f1"], method="spearman"),
        "strong_writer": writers["corpus"],
        "weak_writer": writers["small"],
    }


def _flips(run: pd.Series) -> pd.DataFrame:
    checklist = load_checklist()
    answers = pd.Series(unpack(run["checklist_answers"], checklist.index), checklist.index)
    return flip_table(score_pairs(checklist, answers))


def _from_scores(scores: pd.DataFrame, baseline_by_contrast: pd.Series) -> Figures:
    """Each score by method, and the baseline's flip accuracy on the two kinds of contrast."""
    trained = scores.filter(regex="^(?!prompt)", axis="index")
    return {name: scores[name].dropna().to_dict() for name in SCORES} | {
        "best_rival_flips": trained["flip_accuracy"].drop("calf").max(),
        "on_evidence": baseline_by_contrast.drop(_CONTEXT).mean(),
        "on_context": baseline_by_contrast[_CONTEXT].mean(),
    }


def _papers() -> Figures:
    states, top = paper_table("survey_states"), paper_table("survey_top_counts")
    contrasts = paper_table("calf_baseline_contrasts").set_index("contrast")["flip_accuracy"]
    return {
        **_from_errors(_paper_errors()),
        "states": len(states),
        "states_won": (states["mae_local"] < states["mae_global"]).sum(),
        "signals": len(top),
        "commonest_top_five": top["top_5"].max(),
        "in_some_top_five": (top["top_5"] > 0).sum(),
        **_from_scores(paper_table("calf_scores").set_index("method"), contrasts),
        **paper_table("stated").set_index("name")["value"].to_dict(),
    }
