"""Bounds from a height: a function of the state that every listed action is expected to lower.

If c times its drop covers what each pair gains, and what each listed pair loses, then no run
gains or loses more than c times the greatest height.
"""

import math
from collections.abc import Callable

import numpy as np

from mdpcli.jit import kernel
from mdpcli.model.arrays import Mask, Numbers
from mdpcli.solving import graph
from mdpcli.solving.advantages import Advantages, advantages, errors
from mdpcli.solving.backups import rounding
from mdpcli.solving.core import Core

Solve = Callable[[Core, float], Numbers]
"""From a model and the residual to reach, to its values."""


@kernel()
def _rate(
    core: Core, found: Advantages, change: Advantages, optimal: Mask, spoilers: Mask
) -> float:
    """The least c with which c × (the drop in height) covers each gain, and each listed loss."""
    least, most = 0.0, math.inf
    for marking in (False, True):
        for pair in range(len(optimal)):
            error = rounding(core, pair) * found.terms[pair]
            excess = (abs(found.gain[pair]) if optimal[pair] else found.gain[pair]) + error
            drop = -change.gain[pair] - rounding(core, pair) * change.terms[pair]
            if marking:
                spoilers[pair] = excess > least * drop
            elif optimal[pair] or excess > 0:
                if not drop > 0:
                    return math.inf
                least = max(least, excess / drop)
            elif drop < 0:
                most = min(most, excess / drop)
        if least <= most:
            return least
    return math.inf


def cost_to_come(core: Core, values: Numbers, optimal: Mask) -> Numbers | None:
    """A height that each listed action lowers, where all have a cost or may end the run."""
    unpaid, top = optimal & (core.reward >= 0), values.max()
    if unpaid.any():
        if (unpaid & ~core.may_enter(core.is_terminal)).any():
            return None
        top = 2 * np.abs(values).max() + core.size.max()
    return np.where(core.is_terminal, 0, top - values)


class Heights:
    """The best bound so far, and the height that gave it."""

    def __init__(self, core: Core, found: Advantages, optimal: Mask, bound: float) -> None:
        self._core, self._found = core, found
        self._free = core.but(reward=np.zeros(core.n_pairs), size=np.zeros(core.n_pairs))
        self.optimal, self.bound = optimal, bound
        self.best: Numbers | None = None

    def attempt(self, height: Numbers | None) -> Mask:
        """Keep `height` if it gives a better bound. Returns the pairs that spoil it."""
        core = self._core
        spoilers = np.zeros(core.n_pairs, dtype=bool)
        if height is not None:
            change, largest, _ = advantages(self._free, height)
            rate = _rate.sized(2 * core.n_pairs)(core, self._found, change, self.optimal, spoilers)
            bound = rate * float(height.max())
            if largest < math.inf and height.min() >= 0 and bound < self.bound:
                self.bound, self.best = bound, height
        return spoilers

    def search(self, solve: Solve, least: float) -> None:
        """Try the most that a run can pile up, if each step adds its doubt, or at least `least`.

        Doubts are shares of the largest, so a `least` of 1 counts the steps.
        """
        core, found = self._core, self._found
        if not core.leak:
            _, circling = graph.end_components(core, self.optimal)
            if circling.any():  # Steps that cost too little to show must still not go on for ever.
                self.optimal = graph.steered(core, circling, self.optimal & ~circling)
            if (~core.any_pair(self.optimal) & ~core.is_terminal).any():
                self.bound = math.inf
                return
        doubt = np.where(self.optimal, np.abs(found.gain), found.gain) + errors(core, found)
        counted = self.optimal | (doubt > 0)
        added = np.maximum(doubt / max(doubt.max(), 1e-300), least)
        piling = core.but(reward=added, size=added, fixed=np.zeros(core.n_states))
        for _ in range(10):
            if not core.leak and graph.end_components(core, counted)[1].any():
                return
            spoilers = self.attempt(solve(piling.keeping(counted), least / 20))
            if not (spoilers & ~counted).any():
                return
            counted |= spoilers
