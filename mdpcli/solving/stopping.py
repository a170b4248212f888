"""When a textbook method has done enough, and when it never will."""

import math
from typing import Literal

import numpy as np

from mdpcli.model.arrays import Indices, Numbers, finite
from mdpcli.solving.answer import Options
from mdpcli.solving.backups import sweep
from mdpcli.solving.optimum import Optimum
from mdpcli.solving.refinement import RELATIVE_TO_TOL
from mdpcli.solving.repair import Repair
from mdpcli.solving.steps import Step

Verdict = Literal["met", "short"] | None

_FIRST_FORECAST = 512


def gaps(values: Numbers, truth: Numbers) -> Numbers:
    """Each value's distance from the truth; 0 where both are the same infinity."""
    differs = np.asarray(values != truth, dtype=bool)
    gaps = np.zeros(len(values), dtype=values.dtype)
    gaps[differs] = np.abs(values[differs] - truth[differs])
    return gaps


class StoppingRule:
    """Says "met" when the rule holds, and "short" when iterating cannot get there."""

    def __init__(self, repair: Repair, truth: Optimum, options: Options) -> None:
        self._repair, self._truth, self._options = repair, truth, options
        size = np.abs(np.where(finite(truth.values), truth.values, 0))
        size = np.minimum(size, 1e300).astype(float)
        relative = np.where(size > 10 * truth.bound, RELATIVE_TO_TOL * size, 1)
        self._allowed = np.maximum(0.9 * options.tol * np.minimum(relative, 1), 4e-16 * size)
        self._grain = (
            8 * repair.core.unit * size.max()
        )  # Rounding may keep values swinging by this.
        self._policies: set[int] = set()
        self._held: tuple[Indices | None, int] = (None, 0)
        self._last_excess = math.inf

    def is_near(self, values: Numbers) -> bool:
        return bool((gaps(values, self._truth.values) <= self._allowed).all())

    def verdict(self, number: int, step: Step) -> Verdict:
        options = self._options
        repeated = self._repeats(number, step) if options.algorithm == "pi" else not step.change
        if options.stop == "policy" and self._has_held(step):
            return "met"
        if options.stop == "change" and step.change < options.tol:
            return "met"
        if not number or not (repeated if options.algorithm == "pi" else options.stop == "bound"):
            return None
        return self._by_bound(number, step, repeated)

    def _repeats(self, number: int, step: Step) -> bool:
        """Whether the policy to come has been evaluated already."""
        assert step.choice is not None
        weights, fingerprint = self._options.initial_weights, hash(step.choice.tobytes())
        repeats = fingerprint in self._policies
        # A stochastic first policy is not the choice that stands for it.
        if number or weights is None or not ((weights > 0) & (weights < 1)).any():
            self._policies.add(fingerprint)
        return repeats

    def _has_held(self, step: Step) -> bool:
        choice, (before, held) = step.greedy(self._repair.core)[1], self._held
        held = held + 1 if before is not None and np.array_equal(choice, before) else 0
        self._held = choice, held
        return held >= self._options.patience

    def _by_bound(self, number: int, step: Step, repeated: bool) -> Verdict:
        options, core = self._options, self._repair.core
        # The textbook rule: the change, times gamma / (1 - gamma), is within the tolerance.
        small = step.change * core.gamma <= max(options.tol * (core.leak or 1), self._grain)
        forecast = number >= _FIRST_FORECAST and number & (number - 1) == 0
        if not (small or repeated or forecast):
            return None
        values = self._repair.lift_values(step.values)
        off = gaps(values, self._truth.values)
        near = bool((off <= self._allowed).all())
        if near and (small or repeated):
            return "short" if core.exact and off.any() else "met"
        if repeated and (options.algorithm != "mpi" or not sweep(core, step.values)[1]):
            return "short"
        if forecast and core.exact:
            return "short"
        if forecast and self._crawls(number, off):
            return "met" if near else "short" if options.max_iterations is None else None
        return None

    def _crawls(self, number: int, off: Numbers) -> bool:
        """Whether the rate since the last forecast would overrun the limit."""
        excess = float(np.minimum(off / self._allowed, 1e300 / len(off)).sum())
        rate, self._last_excess = excess / max(self._last_excess, 1e-300), excess
        if not 0 < rate < 1:
            return rate >= 1
        sweeps = self._options.sweeps if self._options.algorithm == "mpi" else 1
        return (
            math.log(max(excess, 2)) / -math.log(rate) * number / 2 * sweeps > self._options.limit
        )
