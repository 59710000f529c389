"""The README's headline figures are those of the recorded runs."""

from symptomlab.paths import PROJECT
from symptomlab.publishing.findings import load_findings
from symptomlab.results import load_results

README = (PROJECT / "README.md").read_text(encoding="utf-8")


def test_its_findings():
    found = load_findings()
    ours, best, flips = found.ours, found.best, found.ours["flip_accuracy"]
    for phrase in (
        f"best error, {found.paper['resnet']:.0f} cases",
        f"honestly it is {ours['resnet']:.0f}. Our estimator scores {ours['estimator']:.0f},",
        f"gets {flips['baseline']:.0%} of our",
        f"gets {flips['calf']:.0%}, and our best detector {best['flip_accuracy']:.0%}",
        f"F1 of {best['macro_f1']:.3f}, under CALF's {ours['macro_f1']['calf']:.3f}",
    ):
        assert phrase in README


def test_its_speed():
    rows = load_results("benchmarks").query("job == 'scoring' and peer.str.contains('pipeline')")
    row = rows.loc[rows["size"].idxmax()]
    assert (
        f"{row['size']:,.0f} posts in {row['seconds']:.0f} seconds, {int(row['ratio'])} times"
        in README
    )
