"""BiCGSTAB. Its sums are taken in order, and not by BLAS, so that cores cannot change the bits."""

import math
from collections.abc import Callable

import numpy as np

from mdpcli import messages
from mdpcli.jit import kernel
from mdpcli.model.arrays import Numbers

Product = Callable[[Numbers, Numbers, Numbers], tuple[float, float]]
"""Writes the matrix times its first vector into its third, and returns that result's dot products
with the second and with itself."""


@kernel(takes_fractions=False)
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
        largest = abs(left) if abs(left) > largest else largest
        across += left * shadow[row]
    return largest, across


@kernel(takes_fractions=False)
def _turn(direction: Numbers, keep: float, omega: float, image: Numbers, residual: Numbers) -> None:
    for row in range(len(direction)):
        direction[row] = residual[row] + keep * (direction[row] - omega * image[row])


def bicgstab(product: Product, residual: Numbers, goal: float, limit: int) -> Numbers | None:
    """A solution whose residual is within `goal`, if one is found. `residual` is the right side."""
    count = len(residual)
    step, turn = _step.sized(count), _turn.sized(count)
    solution, image, smoothed = np.zeros(count), np.empty(count), np.empty(count)
    rho = first_rho = 0.0
    for iteration in range(limit if residual.any() else 0):
        messages.progress(f"Evaluating a policy, step {iteration + 1}")
        if abs(rho) <= 1e-14 * first_rho:
            shadow, direction = residual.copy(), residual.copy()
            rho = first_rho = float(np.einsum("i,i", shadow, shadow))
        across, _ = product(direction, shadow, image)
        alpha = rho / (across or math.nan)
        largest, _ = step(alpha, direction, image, shadow, solution, residual)
        if largest <= goal:
            break
        across, square = product(residual, residual, smoothed)
        omega, previous = across / (square or math.nan), rho
        largest, rho = step(omega, residual, smoothed, shadow, solution, residual)
        if largest <= goal or not math.isfinite(rho):
            break
        turn(direction, rho / previous * alpha / (omega or math.nan), omega, image, residual)
    return solution if max(residual.max(), -residual.min()) <= goal else None
