import pandas as pd
import pytest

from symptomlab.datasets.signals import SIGNALS
from symptomlab.datasets.simulate import simulate


def test_a_seed_fixes_the_world():
    pd.testing.assert_frame_equal(simulate(3, 30, 1).table, simulate(3, 30, 1).table)
    assert not simulate(3, 30, 1).table.equals(simulate(3, 30, 2).table)


@pytest.mark.parametrize("seed", range(3))
def test_only_the_drivers_follow_infections(seed):
    world = simulate(12, 400, seed)
    wide = world.table.pivot(index="date", columns="region")
    link = pd.Series({name: wide[name].corrwith(world.infections).mean() for name in SIGNALS})
    assert set(link.nlargest(4).index) == set(world.drivers)
    assert wide[SIGNALS].stack().dropna().stack().between(0, 100).all()


def test_cases_come_late_and_by_weekday():
    world = simulate(12, 400, delay=10, glitches=False)
    wide = world.table.pivot(index="date", columns="region").rolling(7).mean()
    match = {
        lead: wide["cases"].corrwith(wide["cmnty_cli"].shift(lead)).mean() for lead in range(20)
    }
    assert 4 <= max(match, key=match.get) <= 10
    by_day = world.table.groupby(world.table["date"].dt.day_name())["cases"].mean()
    assert by_day["Friday"] > 1.3 * by_day["Sunday"]


def test_glitches_are_optional():
    clean, messy = simulate(glitches=False).table, simulate().table
    assert len(messy) < len(clean) == 24 * 145
    assert messy["cases"].min() < 0 <= clean["cases"].min()
