"""Whether each claim of the two papers held in our runs. The results page states these rules."""

from symptomlab.publishing.findings import Findings

HELD, PARTLY, NOT_SHOWN, NOT_HELD = "Held", "Partly", "Not shown", "Did not hold"
CLOSE = 0.1
"""A figure reproduces when it is within this share of the paper's."""
SIGNIFICANT = 0.05
RHO_BY_CHANCE = 0.65
"""The rank correlation that ten methods exceed, in either direction, one time in twenty."""


def verdicts(findings: Findings) -> dict[str, str]:
    """A verdict for each claim, by the name that the results page knows it by."""
    return _on_surveys(findings) | _on_posts(findings)


def _on_surveys(findings: Findings) -> dict[str, str]:
    ours, paper = findings.ours, findings.paper

    def close(ours_name: str, paper_name: str) -> bool:
        return bool(abs(ours[ours_name] / paper[paper_name] - 1) <= CLOSE)

    return {
        "useful": _held(min(ours["resnet"], ours["best_rival"]) < ours["carry_forward"]),
        "headline": _held(close("resnet", "resnet")),
        "resnet_best": _held(ours["resnet"] < ours["best_rival"]),
        "classical": _held(ours["classical_gap"] <= CLOSE),
        "local": _held(set(ours["local_losers"]) <= set(paper["local_losers"])),
        "states": _held(
            close("states_won", "states_won"),
            PARTLY if ours["states_won"] > paper["states"] / 2 else NOT_HELD,
        ),
        "fifteen": _held(ours["fifteen_signals"] <= (1 + CLOSE) * ours["all_signals"]),
        "one_signal": _held(close("commonest_top_five", "commonest_top_five")),
        "signals_differ": _held(ours["shared_within_region"] >= 4, NOT_SHOWN),
    }


def _on_posts(findings: Findings) -> dict[str, str]:
    ours = findings.ours
    flips, f1, p = ours["flip_accuracy"], ours["macro_f1"], ours["p"]

    def ahead(lead: float) -> str:
        """A lead that another seed could have given is evidence neither way."""
        return _held(lead > 0) if abs(lead) > ours["seed_spread"] else NOT_SHOWN

    def significant(score: str, method: str) -> str:
        return _held(p[score][method] < SIGNIFICANT, NOT_SHOWN)

    steered = min(flips["mgenda"], flips["mcouda"])
    return {
        "hidden_weakness": _held(flips["baseline"] < 0.5 and f1["baseline"] > 0.8),
        "context": ahead(ours["on_evidence"] - ours["on_context"]),
        "calf_helps": significant("flip_accuracy", "calf"),
        "calf_best": ahead(flips["calf"] - ours["best_rival_flips"]),
        "no_cost": _held(f1["calf"] >= f1["baseline"]),
        "every_symptom": _held(ours["symptoms_improved"] == ours["symptoms"]),
        "travels": significant("flu_or_fever_f1", "calf"),
        "steering": ahead(steered - max(flips["backtranslation"], flips["fewshot"])),
        "objective": ahead(
            min(flips["calf"] - flips["mcouda"], flips["mgenda-multitask"] - flips["mgenda"])
        ),
        "fewshot": _held(max(f1, key=f1.get) == "fewshot", NOT_SHOWN),
        "predicts": _held(ours["rho"] > RHO_BY_CHANCE, NOT_SHOWN),
        "encoders": ahead(min(e["calf"] - e["baseline"] for e in ours["by_encoder"].values())),
        "writer": ahead(ours["strong_writer"] - ours["weak_writer"]),
    }


def _held(condition: bool, otherwise: str = NOT_HELD) -> str:
    return HELD if condition else otherwise
