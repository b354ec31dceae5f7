from dataclasses import asdict, replace
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
from stories import at, night, order, scenario, shift
from two_cells import A, two_cells

import dds
from dds.learning.model import Model, describe_city
from dds.strategies.mdp import MDP, backward_induction
from dds.strategies.spacetime import MOST_PERIODS, MOST_ZONES, Grid, play


def knowing(values, grid, city, **options):
    about = {"strategy": "MDP", "options": {"discount": 0.5}, "city": describe_city(city)}
    return MDP(**options).with_model(Model(asdict(grid) | {"values": values}, about))


def solved():
    made, grid, a, b = two_cells(drivers=3)
    return backward_induction([play(made, grid, dds.ab_circle)], 0.5), grid, a, b


def test_values_are_those_worked_by_hand():
    values, _, a, b = solved()
    # Step 2: one of A's three drivers earns 12. Step 1: one of A's two earns 2, and B's one earns 10; all end in A.
    # Step 0: A's three go to B for 4, stay for 6, and wait. B has nobody, so it is worth waiting there.
    assert values[:, a] == pytest.approx([((4 + 6) + (6 + 1.5) + 1.5) / 3, ((2 + 2) + 2) / 2, 4, 0, 0])
    assert values[:, b] == pytest.approx([6, 10 + 2, 0, 0, 0])
    assert not np.delete(values, [a, b], axis=1).any()


def test_a_lone_driver_takes_the_cheaper_order_that_leads_to_a_dear_one():
    values, grid, *_ = solved()
    alone = two_cells(drivers=1)[0]
    assert dds.simulate(alone, knowing(values, grid, alone.city)).scores["income"] == 4 + 10 + 12
    assert dds.simulate(alone, "highest-fare").scores["income"] == 6 + 2 + 12


def test_a_later_start_reads_the_table_by_the_clock():
    values, grid, *_ = solved()
    alone = two_cells(drivers=1)[0]
    late = replace(alone, rules=replace(alone.rules, start=alone.rules.start + timedelta(days=3, minutes=10)))
    assert dds.simulate(late, knowing(values, grid, alone.city)).served[:2].tolist() == [False, True]


@pytest.mark.parametrize(("refuse", "served"), [(True, 0), (False, 1)])
def test_an_order_that_leads_somewhere_worthless_is_served_unless_it_may_be_refused(refuse, served):
    alone, grid, a, _ = two_cells(drivers=1, trips=[(0, A, 10, 1)])
    values = np.zeros((grid.periods + 1, grid.zones))
    values[:, a] = 1000
    assert dds.simulate(alone, knowing(values, grid, alone.city, refuse=refuse)).scores["served"] == served


@pytest.mark.parametrize("refuse", [True, False])
@pytest.mark.parametrize(("cancelling", "taken"), [("never", 0), ({"1 min": 0, "4 min": "50%"}, 1)])
def test_a_dear_order_that_may_well_be_cancelled_yields_to_a_sure_one(refuse, cancelling, taken):
    made = night([order(km=4, fare=15), order(km=1, fare=10)], [shift()], orders__cancel_after_match=cancelling)
    grid = Grid.over(made.city, made.rules)
    strategy = knowing(np.zeros((grid.periods + 1, grid.zones)), grid, made.city, refuse=refuse)
    assert dds.simulate(made, strategy).matched_s[taken] == 0


def test_within_a_radius_the_driver_from_the_poorer_place_goes():
    made = night([order(km=0)], [shift(km=-1), shift(km=4.5)])
    grid = Grid.over(made.city, made.rules)
    values = np.zeros((grid.periods + 1, grid.zones))
    assert dds.simulate(made, knowing(values, grid, made.city)).driver.tolist() == [0]
    values[:, grid.zone_of_cell[made.city.cell_of([at(-1)])]] = 1
    values[:, grid.zone_of_cell[made.city.cell_of([at(4.5)])]] = -1
    assert dds.simulate(made, knowing(values, grid, made.city)).driver.tolist() == [1]


def test_a_crowd_at_one_point_is_all_served():
    made, grid, *_ = two_cells(drivers=100, trips=[(0, A, A, 1)] * 100)
    values = np.zeros((grid.periods + 1, grid.zones))
    assert dds.simulate(made, knowing(values, grid, made.city)).scores["served"] == 100


def test_with_short_steps_an_order_counts_once_in_each_period_that_it_waits_in():
    made = night([order(time_s=500, trip_s=900)], [shift(km=2, start_s=690)])
    episode = play(made, Grid.over(made.city, made.rules), dds.ab_circle)
    assert (episode.period.tolist(), episode.taken.tolist()) == ([0, 1], [False, True])
    assert (episode.length[1], episode.free[1]) == (pytest.approx((120 + 900) / 600), 2)
    assert episode.drivers.sum(axis=1).tolist() == [0, 1, 1, 1, 1, 1, 0]


def test_the_grid_stays_small_in_a_fine_city_and_a_long_run():
    fine = scenario(city__resolution=8, matching__radius="cell", duration="720 h")
    grid = Grid.over(fine.city, fine.night().rules)
    assert MOST_ZONES / 2 < grid.zones <= MOST_ZONES < len(fine.city.cells)
    assert grid.periods <= MOST_PERIODS + 1


def test_a_model_from_before_refusing_plays_as_it_was_trained():
    folder = Path(__file__).parents[1] / "stored/format-1"
    plain, forced, refusing = (
        dds.simulate(folder / "town.yaml", f"mdp:model={folder / 'mdp.npz'}{option}").orders
        for option in ("", ":refuse=false", ":refuse=true")
    )
    assert plain.equals(forced)
    assert not plain.equals(refusing)
