"""An exact solver for small transport problems, by successive shortest paths."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from matcher_svc.index.compiled import inline, kernel
from skycaption.errors import InvalidInputError

_BALANCE_TOLERANCE = 1e-6


class Problem(NamedTuple):
    """Room for a problem of up to n rows and m columns. The caller fills in the first three arrays."""

    supply: NDArray[np.float64]  # (n,)
    demand: NDArray[np.float64]  # (m,)
    cost: NDArray[np.float64]  # (n, m)
    flow: NDArray[np.float64]  # (n, m)
    columns: NDArray[np.float64]  # (3, m): price, distance while open, distance once settled
    came_from: NDArray[np.int64]  # (2, max(n, m)): the column before each row and the row before each column

    @classmethod
    def of_size(cls, n: int, m: int) -> "Problem":
        cost, flow = np.empty((n, m)), np.empty((n, m))
        return cls(np.empty(n), np.empty(m), cost, flow, np.empty((3, m)), np.empty((2, max(n, m)), np.int64))


def transport(
    a: NDArray[np.float64], b: NDArray[np.float64], cost: NDArray[np.float64]
) -> tuple[float, NDArray[np.float64]]:
    """The least `sum(plan * cost)` over plans >= 0 with row sums `a` and column sums `b`, and that plan.

    Shapes: `a` (n,), `b` (m,), `cost` and the plan (n, m).
    """
    if a.ndim != 1 or b.ndim != 1 or cost.shape != (len(a), len(b)):
        raise InvalidInputError(f"Weights of shapes {a.shape} and {b.shape} do not fit costs of shape {cost.shape}.")
    if not all(np.isfinite(values).all() for values in (a, b, cost)) or (a < 0).any() or (b < 0).any():
        raise InvalidInputError("Weights and costs must be finite, and weights must not be negative.")
    if not abs(a.sum() - b.sum()) < _BALANCE_TOLERANCE * a.sum():
        raise InvalidInputError(f"The weights must have one positive sum, not {a.sum():g} and {b.sum():g}.")
    problem = Problem.of_size(*cost.shape)
    problem.supply[:], problem.demand[:], problem.cost[:] = a, b, cost
    return solve(problem, len(a), len(b)), problem.flow


@kernel
def solve(problem: Problem, n: int, m: int) -> float:
    """The optimal cost for the first n rows and m columns. Leaves the plan in `flow`, and uses up the weights.

    Each column has a price, and a row only ever sends to columns where cost minus price is least for it. That is
    complementary slackness, so the plan is optimal as soon as it is complete.
    """
    supply, demand, cost, flow, columns, _ = problem
    for j in range(m):
        columns[0, j] = np.inf
    for i in range(n):
        for j in range(m):
            flow[i, j] = 0.0
            columns[0, j] = min(columns[0, j], cost[i, j])

    paths_left = 64 * (n + 1) * (m + 1)
    for start in range(n):
        while supply[start] > 0.0:
            end = _shortest_path(problem, n, m, start)
            if end < 0:
                # Every demand is met. What is left is the rounding error between the two sums.
                break
            amount = _send(problem, start, end)
            supply[start] -= amount
            demand[end] -= amount
            paths_left -= 1
            if paths_left < 0:
                raise ArithmeticError("The transport solver did not converge.")

    total = 0.0
    for i in range(n):
        for j in range(m):
            total += flow[i, j] * cost[i, j]
    return total


@inline
def _shortest_path(problem: Problem, n: int, m: int, start: int) -> int:
    """Dijkstra's search from a row to the nearest column with demand left, or -1. Lowers the prices on the way."""
    _, demand, cost, flow, columns, came_from = problem
    for i in range(n):
        came_from[0, i] = -1
    for j in range(m):
        columns[1, j] = cost[start, j] - columns[0, j]
        columns[2, j] = np.inf
        came_from[1, j] = start

    while True:
        nearest, distance = -1, np.inf
        for j in range(m):
            nearest = j if columns[1, j] < distance else nearest
            distance = min(distance, columns[1, j])
        if nearest < 0:
            return -1
        if demand[nearest] > 0.0:
            break
        columns[1, nearest], columns[2, nearest] = np.inf, distance
        for i in range(start):
            if flow[i, nearest] > 0.0 and came_from[0, i] < 0:
                came_from[0, i] = nearest
                base = distance - (cost[i, nearest] - columns[0, nearest])
                for j in range(m):
                    through = base + (cost[i, j] - columns[0, j])
                    better = (through < columns[1, j]) & (columns[2, j] == np.inf)
                    known, via = columns[1, j], came_from[1, j]
                    columns[1, j] = through if better else known
                    came_from[1, j] = i if better else via

    for j in range(m):
        columns[0, j] -= max(distance - columns[2, j], 0.0)
    return nearest


@inline
def _send(problem: Problem, start: int, end: int) -> float:
    """Moves as much as the path from row `start` to column `end` can carry, and returns that amount."""
    supply, demand, _, flow, _, came_from = problem
    amount: float = min(supply[start], demand[end])
    i = came_from[1, end]
    while i != start:
        j = came_from[0, i]
        amount = min(amount, flow[i, j])
        i = came_from[1, j]

    i = came_from[1, end]
    flow[i, end] += amount
    while i != start:
        j = came_from[0, i]
        flow[i, j] -= amount
        i = came_from[1, j]
        flow[i, j] += amount
    return amount
