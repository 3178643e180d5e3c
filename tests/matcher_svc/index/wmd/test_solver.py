import numpy as np
import ot
import pytest

from matcher_svc.index import transport
from skycaption.errors import InvalidInputError


def weights(random, kind, size):
    values = {
        "equal": np.ones(size),
        "random": random.random(size),
        "skewed": random.random(size) ** 20 + 1e-15,
        "with zeros": np.append(random.integers(0, 3, size - 1), 1.0),
    }[kind]
    return values / values.sum()


@pytest.mark.parametrize("kind", ["equal", "random", "skewed", "with zeros"])
@pytest.mark.parametrize("tied_costs", [False, True])
def test_plan_is_feasible_and_costs_what_pot_finds(kind, tied_costs):
    random = np.random.default_rng(0)
    for n, m in [*random.integers(1, 15, (150, 2)), (256, 256), (1, 256), (256, 3)]:
        a, b = weights(random, kind, n), weights(random, kind, m)
        cost = random.integers(-1, 3, (n, m)).astype(float) if tied_costs else random.random((n, m))
        total, plan = transport(a, b, cost)
        assert total == pytest.approx(ot.emd2(a, b, cost + 1) - 1, abs=1e-11)
        assert total == pytest.approx((plan * cost).sum(), abs=1e-12)
        assert plan.min() >= 0
        np.testing.assert_allclose(plan.sum(axis=1), a, atol=1e-12)
        np.testing.assert_allclose(plan.sum(axis=0), b, atol=1e-12)


def test_arguments_are_left_as_they_were():
    a, b = np.array([0.5, 0.5]), np.array([0.25, 0.75])
    transport(a, b, np.eye(2))
    assert (a.tolist(), b.tolist()) == ([0.5, 0.5], [0.25, 0.75])


@pytest.mark.parametrize(
    ("a", "b", "cost"),
    [
        ([], [], np.empty((0, 0))),
        ([0.0], [0.0], [[1.0]]),
        ([1.0], [0.5], [[1.0]]),
        ([1.0], [1.0], [[np.nan]]),
        ([1.0], [1.0], [[np.inf]]),
        ([2.0, -1.0], [1.0], [[1.0], [1.0]]),
        ([1.0], [1.0], [[1.0, 2.0]]),
    ],
)
def test_a_problem_with_no_answer_raises(a, b, cost):
    with pytest.raises(InvalidInputError):
        transport(np.array(a), np.array(b), np.array(cost))
