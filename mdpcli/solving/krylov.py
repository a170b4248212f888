"""A large policy's values: BiCGSTAB, or a sparse factorisation if that stalls.

The states are put in depth-first order, successors first. An incomplete factorisation in that
order is exact on acyclic parts and on chains, so only true cycles are left to iterate on.
"""

import math
from typing import NamedTuple

import numpy as np

from mdpcli import messages
from mdpcli.jit import helper, kernel, prefetch
from mdpcli.model.arrays import INDEX, Indices, Numbers
from mdpcli.solving import graph
from mdpcli.solving.backups import advantage
from mdpcli.solving.core import Core, fetch_pair

_MOST_ITERATIONS = 400
_LONGEST_ROW_SEARCHED = 32


class _Triangle(NamedTuple):
    first: Indices
    column: Indices
    weight: Numbers


class _System(NamedTuple):
    """(diagonal - lower - upper) x = residual, each row divided by its incomplete pivot."""

    lower: _Triangle
    upper: _Triangle
    diagonal: Numbers
    residual: Numbers


@kernel()
def _assemble(
    core: Core, choice: Indices, values: Numbers, order: Indices, position: Indices, system: _System
) -> None:
    lower, upper = system.lower, system.upper
    n_lower = n_upper = 0
    for row in range(len(order)):
        if row + 24 < len(order):
            prefetch(choice, order[row + 24])
            prefetch(core.first_outcome, choice[order[row + 16]])
            fetch_pair(core, max(choice[order[row + 8]], 0))
        state = order[row]
        pair = choice[state]
        diagonal, pivot, residual = 1.0, 1.0, 0.0
        if pair >= 0:
            residual = advantage(core, state, pair, values)[0]
            diagonal, returning = core.leak, 0.0
            for outcome in range(core.first_outcome[pair], core.first_outcome[pair + 1]):
                column = position[core.next_state[outcome]]
                weight = core.gamma * core.probability[outcome]
                if column > row:
                    upper.column[n_upper], upper.weight[n_upper] = column, weight
                    n_upper += 1
                elif column < row:
                    lower.column[n_lower], lower.weight[n_lower] = column, weight
                    n_lower += 1
                    if upper.first[column + 1] - upper.first[column] <= _LONGEST_ROW_SEARCHED:
                        for back in range(upper.first[column], upper.first[column + 1]):
                            if upper.column[back] == row:
                                returning += weight * upper.weight[back]
                else:
                    continue
                diagonal += weight
            pivot = max(diagonal - returning, 1e-14 * diagonal, 1e-300)
        for entry in range(lower.first[row], n_lower):
            lower.weight[entry] /= pivot
        for entry in range(upper.first[row], n_upper):
            upper.weight[entry] /= pivot
        lower.first[row + 1], upper.first[row + 1] = n_lower, n_upper
        system.diagonal[row], system.residual[row] = diagonal / pivot, residual / pivot


@helper()
def _row_sum(triangle: _Triangle, row: int, total: float, vector: Numbers) -> float:
    for entry in range(triangle.first[row], triangle.first[row + 1]):
        total += triangle.weight[entry] * vector[triangle.column[entry]]
    return total


@kernel()
def _substitute(triangle: _Triangle, backwards: bool, start: int, vector: Numbers) -> None:
    """Solve (I - triangle) x = vector, in place, from row `start` on."""
    count = len(vector)
    for step in range(start, count):
        row = count - 1 - step if backwards else step
        vector[row] = _row_sum(triangle, row, vector[row], vector)


@kernel()
def _apply(
    system: _System, vector: Numbers, other: Numbers, out: Numbers, ahead: Numbers, behind: Numbers
) -> tuple[float, float]:
    """The preconditioned matrix times `vector`, at the price of one product (Eisenstat's trick).

    Returns the result's dot products with `other` and with itself.
    """
    count = len(vector)
    for step in range(count):
        row = count - 1 - step
        ahead[row] = _row_sum(system.upper, row, vector[row], ahead)
    across = square = 0.0
    for row in range(count):
        start = vector[row] + (system.diagonal[row] - 2) * ahead[row]
        behind[row] = _row_sum(system.lower, row, start, behind)
        out[row] = result = behind[row] + ahead[row]
        across, square = across + result * other[row], square + result * result
    return across, square


@kernel()
def _step(
    size: float,
    along: Numbers,
    image: Numbers,
    shadow: Numbers,
    solution: Numbers,
    residual: Numbers,
) -> tuple[float, float]:
    """Move the solution. Returns the largest residual, and its dot product with `shadow`."""
    largest = across = 0.0
    for row in range(len(along)):
        solution[row] += size * along[row]
        residual[row] = left = residual[row] - size * image[row]
        largest, across = max(largest, abs(left)), across + left * shadow[row]
    return largest, across


class LinearSolver:
    """Evaluates one policy after another, keeping what it learnt of the model."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self.factorises = False
        self.order: Indices | None = None  # that of the last policy

    def correct(self, choice: Indices, values: Numbers, reduction: float) -> None:
        """Move `values` towards the policy's own, until the residual is `reduction` of what it was."""
        core, count = self._core, self._core.n_states
        self.order = order = graph.search(core, choice).order
        position = np.empty(count, INDEX)
        position[order] = np.arange(count, dtype=INDEX)
        entries = int(
            (core.first_outcome[choice + 1] - core.first_outcome[choice])[choice >= 0].sum()
        )
        lower, upper = (
            _Triangle(np.zeros(count + 1, INDEX), np.empty(entries, INDEX), np.empty(entries))
            for _ in range(2)
        )
        system = _System(lower, upper, np.empty(count), np.empty(count))
        _assemble.sized(4 * entries)(core, choice, values, order, position, system)
        # Scaled, since dot products square the numbers.
        scale = _largest(system.residual)
        if not 0 < scale < np.inf:
            return
        np.divide(system.residual, scale, out=system.residual)
        # Past the last row that an earlier one depends on, substitution alone is exact.
        cyclic = int(upper.column[: upper.first[-1]].max(initial=0)) + 1
        head = _System(lower, upper, system.diagonal[:cyclic], system.residual[:cyclic])
        work = entries * cyclic // count + cyclic
        solved = None if self.factorises else _bicgstab(head, reduction, work)
        self.factorises = solved is None
        step = system.residual
        step[:cyclic] = _factorised(head) if solved is None else solved
        _substitute.sized(entries)(lower, False, cyclic, step)
        step *= scale
        values += step[position]


def _largest(vector: Numbers) -> float:
    return float(max(vector.max(), -vector.min()))


def _bicgstab(system: _System, goal: float, work: int) -> Numbers | None:
    """Its sums are taken in order, and not by BLAS, so that the cores cannot change the bits."""
    substitute, apply, step = _substitute.sized(work), _apply.sized(work), _step.sized(work)
    residual = system.residual.copy()
    substitute(system.lower, False, 0, residual)
    solution = np.zeros(len(residual))
    image, smoothed, *scratch = (np.empty(len(residual)) for _ in range(4))
    rho = first_rho = 0.0
    if not residual.any():
        return solution
    for iteration in range(_MOST_ITERATIONS):
        messages.progress(f"Evaluating a policy, step {iteration + 1}")
        if abs(rho) <= 1e-14 * first_rho:
            shadow, direction = residual.copy(), residual.copy()
            rho = first_rho = float(np.einsum("i,i", shadow, shadow))
        across, _ = apply(system, direction, shadow, image, *scratch)
        alpha = rho / (across or math.nan)
        largest, _ = step(alpha, direction, image, shadow, solution, residual)
        if largest <= goal:
            break
        across, square = apply(system, residual, residual, smoothed, *scratch)
        omega, previous = across / (square or math.nan), rho
        largest, rho = step(omega, residual, smoothed, shadow, solution, residual)
        if largest <= goal or not math.isfinite(rho):
            break
        direction -= np.multiply(image, omega, out=image)
        direction *= rho / previous * alpha / (omega or math.nan)
        direction += residual
    if not _largest(residual) <= goal:
        return None
    substitute(system.upper, True, 0, solution)
    return solution


def _factorised(system: _System) -> Numbers:
    from scipy import sparse
    from scipy.sparse.linalg import splu

    messages.progress("Factorising a policy's equations")
    count = len(system.diagonal)
    matrix = sparse.diags_array(system.diagonal).tocsr()
    for offsets, column, weight in (system.lower, system.upper):
        first = offsets[: count + 1]
        entries = (
            weight[: first[-1]],
            column[: first[-1]].astype(np.int32),
            first.astype(np.int32),
        )
        matrix = matrix - sparse.csr_array(entries, shape=(count, count))
    try:
        # The diagonal dominates, so no pivoting is needed, and a symmetric ordering fills least.
        factors = splu(
            matrix.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}
        )
    except RuntimeError:  # Singular in floats: the proof will turn these values down.
        return np.full(count, np.nan)
    return np.asarray(factors.solve(system.residual))
