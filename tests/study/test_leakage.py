"""Columns that give the outcome away under a harmless name, and survival as people code it."""

from itertools import product

import numpy as np
import pytest
from studies import QUICK, cohort_of, wide_table

from deltarad import InputError
from deltarad.settings.loading import load_settings
from deltarad.study.checks.levels import beyond_chance_auc, held_out_auc
from deltarad.study.folder import WIDE, StudyFiles
from deltarad.study.loading import load_study

COUNT = 150
SURVIVAL = {"survival": {"time": "months", "event": "died", "is_outcome": True}}


def with_survival(seed=0):
    random, table = np.random.default_rng(seed), wide_table(COUNT).drop(columns="outcome")
    progression = random.exponential(10, COUNT)
    death, seen = progression + random.exponential(5, COUNT), random.uniform(5, 60, COUNT)
    table = table.assign(months=np.minimum(death, seen).round(1), died=(death <= seen).astype(int))
    return table, np.minimum(progression, seen).round(1)


def leaks(outcome, random):
    flipped = outcome ^ (np.arange(COUNT) % 25 == 0)
    return {
        "a flag with slips": flipped,
        "a noisy copy": outcome + random.normal(0, 0.25, COUNT),
        "a duration": np.where(
            flipped, random.uniform(0.5, 6, COUNT), 6 + random.exponential(12, COUNT)
        ).round(1),
        "only for responders": np.where(outcome, np.nan, random.normal(size=COUNT)),
    }


@pytest.mark.parametrize("kind", leaks(np.zeros(COUNT, dtype=int), np.random.default_rng(0)))
@pytest.mark.parametrize("factors", [[], ["x7"]])
def test_a_leak_is_caught_whatever_it_is_called(kind, factors):
    table = wide_table(COUNT)
    table["x7"] = leaks(table.outcome.to_numpy(), np.random.default_rng(1))[kind]
    chosen = QUICK | {"clinical": {"factors": factors}}
    with pytest.raises(InputError, match=r"'x7'.*gives the outcome away"):
        cohort_of(table, settings=chosen)
    assert cohort_of(table, settings=chosen | {"columns": {"trusted": "x7"}})


@pytest.mark.parametrize("clinical", [{}, {"centre": "centre"}])
def test_centres_that_are_the_outcomes_groups(clinical):
    table, chosen = wide_table(COUNT), QUICK | {"clinical": clinical}
    table["centre"] = np.where(table.outcome ^ (table.index % 40 == 0), "Ansprechen", "Versagen")
    with pytest.raises(InputError, match="centres in 'centre' tell the outcomes apart"):
        cohort_of(table, settings=chosen)
    assert cohort_of(table, settings=chosen | {"columns": {"trusted": "centre"}})
    # Hospitals whose event rates are 20% and 80% are still hospitals.
    table["centre"] = np.where(table.outcome ^ (table.index % 5 == 0), "Leeds", "York")
    assert cohort_of(table, settings=chosen)[1].clinical.centre == "centre"


def test_centres_that_are_groups_by_survival_but_not_one_with_a_short_followup():
    table, _ = with_survival()
    with pytest.raises(InputError, match="centres in 'centre' tell the outcomes apart"):
        cohort_of(table.assign(centre=np.where(table.months < 6, "kurz", "lang")), settings=SURVIVAL)
    is_new = table.index % 2 == 0
    table.loc[is_new & (table.months > 6), ["months", "died"]] = 6, 0
    found = cohort_of(table.assign(centre=np.where(is_new, "Leeds", "York")), settings=SURVIVAL)
    assert found[1].clinical.centre == "centre"


@pytest.mark.parametrize(("patients", "levels"), [(40, 10), (60, 20), (80, 20), (120, 30)])
@pytest.mark.parametrize("clinical", [{"centre": "x7"}, {"factors": ["x7"]}])
def test_small_levels_that_each_hold_one_outcome(patients, levels, clinical):
    table = wide_table(patients).assign(outcome=np.arange(patients) % 2)
    table["x7"] = [f"H{row % levels}" for row in range(patients)]
    with pytest.raises(InputError, match=r"'x7' (tell the outcomes apart|separates the two outcomes)"):
        cohort_of(table, settings=QUICK | {"clinical": clinical})


def test_a_centre_that_is_filled_in_for_one_outcome():
    table, timed = wide_table(COUNT), with_survival()[0]
    for own, is_filled, chosen in ((table, table.outcome == 1, QUICK), (timed, timed.months < 6, SURVIVAL)):
        own["centre"] = np.where(is_filled, np.resize(["Leeds", "York"], COUNT), "")
        with pytest.raises(InputError, match="centre 'centre' is filled in for one outcome"):
            cohort_of(own, settings=chosen)


def test_the_levels_auc_leaves_out_each_pair_that_it_compares():
    random = np.random.default_rng(0)
    levels, happened = np.repeat(np.arange(8), np.arange(3, 11)), random.random(52) < 0.4
    wins = []
    for pair in product(np.flatnonzero(happened), np.flatnonzero(~happened)):
        rest = ~np.isin(np.arange(52), pair)
        event, other = (happened[rest & (levels == levels[row])].mean() for row in pair)
        wins.append((event > other) + (event == other) / 2)
    assert held_out_auc(np.bincount(levels[happened]), np.bincount(levels)) == pytest.approx(np.mean(wins))


@pytest.mark.parametrize(("patients", "centres", "events"), [(20, 10, 10), (40, 40, 20), (300, 60, 10)])
def test_small_centres_do_not_fit_the_outcome_by_chance(patients, centres, events):
    random, names = np.random.default_rng(0), (np.arange(patients) % centres).astype(str)
    assert {beyond_chance_auc(names, random.permutation(patients) < events) for _ in range(100)} == {0.5}


def test_levels_that_give_the_outcome_away():
    table = wide_table(COUNT)
    table["x7"] = np.where(table.outcome ^ (table.index % 40 == 0), "c", np.resize(["a", "b"], COUNT))
    with pytest.raises(InputError, match="factor 'x7'"):
        cohort_of(table, settings=QUICK | {"clinical": {"factors": ["x7"]}})


@pytest.mark.parametrize("factors", [[], ["x7"]])
def test_another_time_or_flag_is_caught_beside_survival(factors):
    table, progression = with_survival()
    for values in (progression, table.months * 30.4, table.died):
        with pytest.raises(InputError, match=r"'x7'.*gives the outcome away"):
            cohort_of(table.assign(x7=values), settings=SURVIVAL | {"clinical": {"factors": factors}})


@pytest.mark.parametrize("name", ["OS_mo", "PFS (m)", "TTP", "DoR", "pfs6", "best_change_pct", "总生存期"])
def test_an_endpoint_is_also_known_by_its_name(name):
    table = wide_table()
    with pytest.raises(InputError, match="named like an outcome"):
        cohort_of(table.assign(**{name: table.f3 * 2}))


def test_a_strong_group_of_features_is_no_leak():
    random, table = np.random.default_rng(0), wide_table(COUNT)
    hidden = 2.4 * table.outcome + random.normal(size=COUNT)
    group = {f"texture{n}": np.exp(hidden + random.normal(0, 0.2, COUNT)) for n in range(8)}
    assert cohort_of(table.assign(**group))[0].notes == []


def test_no_public_table_is_taken_to_leak(reference_data):
    for path in (reference_data / "benchmark_tables").glob("*.csv.gz"):
        study = load_study(
            StudyFiles(load_settings({"outcome": {"column": "Target"}}), {WIDE: path}, id_column="ID")
        )
        # Some of them do hold one patient twice.
        assert {problem.code for problem in study.problems.errors} <= {"copied"}, path.name


@pytest.mark.parametrize(
    ("name", "event", "censored", "value"),
    [
        ("CNSR", 0, 1, 0),
        ("cnsr", 0, 2, "0"),
        ("status", 2, 1, 2),
        ("alive", "no", "yes", "No"),
        ("x", "tot", "lebt", "tot"),
    ],
)
def test_any_value_can_be_the_event_and_none_is_guessed(name, event, censored, value):
    table, _ = with_survival()
    coded = table.assign(**{name: np.where(table.died, event, censored)}).drop(columns="died")
    chosen = {"time": "months", "event": name, "is_outcome": True}
    with pytest.raises(InputError, match="event_value"):
        cohort_of(coded, settings={"survival": chosen})
    cohort, _ = cohort_of(coded, settings={"survival": chosen | {"event_value": value}})
    assert cohort.patients.outcome.happened.tolist() == (table.died == 1).tolist()


def test_the_censored_need_their_times():
    table, _ = with_survival()
    for share in (1, 0.8):
        lacking = table.months.mask((table.died == 0) & (table.index < share * COUNT))
        with pytest.raises(InputError, match="censored patients have no time"):
            cohort_of(table.assign(months=lacking), settings=SURVIVAL)
    with pytest.raises(InputError, match="censored patients have no time"):
        cohort_of(table.assign(months=table.months * table.died), settings=SURVIVAL)
    assert (
        len(cohort_of(table.assign(months=table.months.mask(table.index < 4)), settings=SURVIVAL)[0].excluded)
        == 4
    )
