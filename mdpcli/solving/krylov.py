"""A large policy's values: BiCGSTAB, or a sparse factorisation if that stalls.

The states are put in depth-first order, successors first. An incomplete factorisation in that
order is exact on acyclic parts and on chains, so only true cycles are left to iterate on.
"""

from typing import NamedTuple

import numpy as np

from mdpcli import messages
from mdpcli.jit import kernel
from mdpcli.model.arrays import INDEX, Indices, Numbers
from mdpcli.solving import graph
from mdpcli.solving.backups import advantage
from mdpcli.solving.core import Core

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


@kernel()
def _substitute(triangle: _Triangle, backwards: bool, vector: Numbers) -> None:
    """Solve (I - triangle) x = vector, in place."""
    count = len(vector)
    for step in range(count):
        row = count - 1 - step if backwards else step
        total = vector[row]
        for entry in range(triangle.first[row], triangle.first[row + 1]):
            total += triangle.weight[entry] * vector[triangle.column[entry]]
        vector[row] = total


class LinearSolver:
    """Evaluates one policy after another, keeping its buffers and what it learnt of the model."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self.factorises = False

    def correct(self, choice: Indices, values: Numbers, reduction: float) -> None:
        """Move `values` towards the policy's own, until the residual is `reduction` of what it was."""
        core, count = self._core, self._core.n_states
        order = graph.search(core, choice).order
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
        step = None if self.factorises else _bicgstab(system, reduction, entries + count)
        if step is None:
            self.factorises = True
            step = _factorised(system)
        step *= scale
        values += step[position]


def _largest(vector: Numbers) -> float:
    return float(max(vector.max(), -vector.min()))


def _dot(left: Numbers, right: Numbers) -> float:
    # Not BLAS: its threads would make the last bits depend on the number of cores.
    return np.einsum("i,i", left, right)  # type: ignore[no-any-return]


def _bicgstab(system: _System, reduction: float, work: int) -> Numbers | None:
    substitute = _substitute.sized(work / 2)
    excess = system.diagonal - 2

    def apply(vector: Numbers) -> Numbers:
        """The preconditioned matrix, at the price of one product (Eisenstat's trick)."""
        ahead = vector.copy()
        substitute(system.upper, True, ahead)
        result = excess * ahead
        result += vector
        substitute(system.lower, False, result)
        result += ahead
        return result

    residual = system.residual.copy()
    substitute(system.lower, False, residual)
    solution, goal = np.zeros(len(residual)), reduction
    shadow, direction = residual.copy(), residual.copy()
    rho = _dot(shadow, residual)
    for iteration in range(_MOST_ITERATIONS):
        messages.progress(f"Evaluating a policy, step {iteration + 1}")
        image = apply(direction)
        alpha = rho / _dot(shadow, image)
        solution += alpha * direction
        residual -= alpha * image
        if not _largest(residual) > goal:
            break
        smoothed = apply(residual)
        omega = _dot(smoothed, residual) / _dot(smoothed, smoothed)
        solution += omega * residual
        residual -= omega * smoothed
        if not _largest(residual) > goal:
            break
        previous, rho = rho, _dot(shadow, residual)
        if abs(rho) < 1e-10 * np.sqrt(_dot(shadow, shadow) * _dot(residual, residual)):
            shadow, direction = residual.copy(), residual.copy()
            rho = _dot(shadow, residual)
        else:
            direction -= omega * image
            direction *= rho / previous * alpha / omega
            direction += residual
    if not _largest(residual) <= goal:
        return None
    substitute(system.upper, True, solution)
    return solution


def _factorised(system: _System) -> Numbers:
    from scipy import sparse
    from scipy.sparse.linalg import splu

    messages.progress("Factorising a policy's equations")
    count = len(system.diagonal)
    matrix = sparse.diags_array(system.diagonal).tocsr()
    for first, column, weight in (system.lower, system.upper):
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
