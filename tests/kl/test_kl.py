import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from scipy.stats import entropy
from stories import at, scenario
from two_cells import RULES, A, B, two_cells

import dds
from dds.strategies.kl.experience import Experience, chances
from dds.strategies.kl.policy import Policy

torch = pytest.importorskip("torch")
from dds.strategies.kl.trainer import SMOOTHING, Trainer, divergence  # noqa: E402


def untrained(night, temperature=0.001):
    """Its history has no fares, so its unit is 1."""
    return Policy.untrained(night.history, 0.5, temperature, seed=0)


def trainer_of(policy, kl_weight=1.0):
    return Trainer(policy, kl_weight, learning_rate=0.01, replays=1, device="cpu")


def test_the_gradient_of_the_divergence_is_the_formula():
    rng = np.random.default_rng(0)
    idle, orders = rng.integers(1, 9, 5), np.array([3.0, 0, 7, 1, 4])
    policy = torch.tensor(rng.dirichlet(np.ones(5), 5), requires_grad=True)
    expected = torch.tensor(idle * 1.0) @ policy
    loss = divergence(torch.tensor(orders)[None], expected[None], smoothing=0)
    loss.backward()
    n, p = expected.detach().numpy(), orders / orders.sum()
    assert loss.item() == pytest.approx(entropy(orders, n))
    assert policy.grad.numpy() == pytest.approx(idle[:, None] * (1 / idle.sum() - p / n))


def test_the_divergence_is_finite_with_no_drivers_and_nil_with_no_orders():
    drivers = torch.tensor([[0.0, 4], [0, 0], [3, 1]], requires_grad=True)
    values = divergence(torch.tensor([[5.0, 0], [1, 1], [0, 0]]), drivers)
    values.sum().backward()
    assert values.tolist() == pytest.approx([np.log((4 + 2 * SMOOTHING) / SMOOTHING), 0, 0])
    assert drivers.grad.isfinite().all()


@given(st.lists(st.floats(-800, 800), min_size=1, max_size=8), st.integers(0, 9))
def test_chances_use_every_driver_once_and_favour_better_orders(logits, drivers):
    logits = np.sort(logits)
    chance = chances(logits, np.zeros(len(logits), np.intp), np.array([drivers]))
    assert chance.sum() == pytest.approx(min(drivers, len(logits)))
    assert chance.max() <= 1
    assert (np.diff(chance) >= -1e-12).all()
    if drivers * softmax(logits).max() <= 1:
        assert chance == pytest.approx(drivers * softmax(logits))


def test_the_gradient_of_the_chances_is_that_of_finite_differences():
    logits, state, drivers = np.array([4, 0.3, 0, -1, 1, 2, 5.0]), np.array([0, 0, 0, 0, 1, 1, 2]), np.array([2, 1, 3])
    trainer = trainer_of(untrained(two_cells(drivers=1)[0]))
    jacobian = torch.autograd.functional.jacobian(
        lambda x: trainer.drawn(x, state, drivers), torch.tensor(logits).float()
    )
    nudged = [chances(logits + step, state, drivers) - chances(logits, state, drivers) for step in 1e-6 * np.eye(7)]
    assert jacobian.numpy() == pytest.approx(np.transpose(nudged) / 1e-6, abs=1e-5)


def test_drivers_draw_by_boltzmann_without_replacement():
    night = two_cells(drivers=2)[0]
    fares = np.array([1.0, 2, 3])
    orders = [{"origin": at(A), "destination": at(B), "fare": fare, "trip_s": 600} for fare in fares]
    view, policy = dds.make_view(orders, [at(A)] * 2, now_s=0, scenario=scenario(**RULES)), untrained(night, 1)
    inputs = policy.inputs(view)
    drawn = np.bincount(np.concatenate([policy.match(view, inputs).order_ids for _ in range(2000)])) / 2000
    p = softmax(fares)
    assert drawn == pytest.approx(p + p * ((p / (1 - p)).sum() - p / (1 - p)), abs=0.03)


def actions(replay, zones, period, zone):
    """The rows of a state: its orders, then waiting."""
    return np.flatnonzero(replay.state == period * zones + zone)


def test_td_targets_are_those_worked_by_hand():
    trips = [(0, A, A, 6), (0, A, A, 5), (0, A, B, 4), (1, A, A, 3), (1, B, A, 2), (1, B, B, 1)]
    night, grid, a, b = two_cells(drivers=2, trips=trips)
    replay = Experience.record(night, untrained(night))
    q = np.zeros(len(replay.state))
    q[actions(replay, grid.zones, 1, a)] = 10, 4
    q[actions(replay, grid.zones, 1, b)] = 8 + np.log(3), 8, 1
    # Both drivers came to A, where one gets the order and one waits. One sent to B would have chosen 3 to 1.
    in_a, in_b = (10 + 4) / 2, 0.75 * (8 + np.log(3)) + 0.25 * 8
    a_third_in_a = (10 + 4 + 4) / 3
    targets = replay.targets(q, temperature=1)[actions(replay, grid.zones, 0, a)]
    assert targets == pytest.approx([6 + in_a / 2, 5 + in_a / 2, 4 + in_b / 2, a_third_in_a / 2])


def test_a_driver_who_may_refuse_is_worth_no_less_than_waiting():
    night, grid, a, _ = two_cells(drivers=1, trips=[(0, A, A, 6), (1, A, B, 1)])
    replay = Experience.record(night, untrained(night))
    q, first = np.zeros(len(replay.state)), actions(replay, grid.zones, 0, a)[0]
    q[actions(replay, grid.zones, 1, a)] = 2, 8
    assert [replay.targets(q, 1, refuse)[first] for refuse in (False, True)] == [6 + 2 / 2, 6 + 8 / 2]


def test_learning_reaches_the_values_worked_by_hand():
    night, grid, a, _ = two_cells(drivers=1)
    policy = untrained(night)
    replay, trainer, rng = Experience.record(night, policy), trainer_of(policy, kl_weight=0), np.random.default_rng(0)
    for _ in range(300):
        trainer.learn(replay, rng)
    q = trainer.q(replay, actions(replay, grid.zones, 1, a))
    assert q.tolist() == pytest.approx([2 + 12 / 2, 12 / 4], abs=0.3)  # waiting was not played, so it makes two in A


def test_the_kl_term_raises_the_order_that_leads_to_unmet_demand():
    night, grid, a, _ = two_cells(drivers=1, trips=[(0, A, A, 1), (0, A, B, 1), (1, B, A, 1), (1, B, A, 1)])
    policy = untrained(night, temperature=1)
    replay, trainer = Experience.record(night, policy), trainer_of(policy)
    rows, q = actions(replay, grid.zones, 0, a)[:2], torch.zeros(2, requires_grad=True)
    loss = trainer.divergence_after(replay, rows, trainer.drawn(q, replay.state[rows], replay.drivers))
    loss.backward()
    assert loss.item() == pytest.approx(np.log((1 + grid.zones * SMOOTHING) / (0.5 + SMOOTHING)))
    assert q.grad.tolist() == pytest.approx([0.25 / (0.5 + SMOOTHING), -0.25 / (0.5 + SMOOTHING)])
