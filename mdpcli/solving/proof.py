"""From approximate values to the optimal actions and a true bound, rounding included.

If no action's advantage Q - V exceeds c, no policy gains more than c a step on V; if no listed
action's is below -c, none of their combinations loses more. The rest is a bound on the steps.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from mdpcli.jit import kernel
from mdpcli.model.arrays import Mask, Numbers
from mdpcli.solving.advantages import WIDEST_TIE, Advantages, Ceilings, advantages
from mdpcli.solving.backups import rounding
from mdpcli.solving.core import Core
from mdpcli.solving.heights import Heights, Solve, cost_to_come

_NOISE = 64


class Proof(NamedTuple):
    optimal: Mask
    bound: Any
    residual: float
    relative_residual: float  # the largest, as a share of its own state's scale
    scale: Numbers
    close_calls: int  # pairs that are neither plainly tied nor plainly worse
    height: Numbers | None = None  # the function that bounded the steps, if one did


@kernel()
def _judge(
    core: Core, found: Advantages, slack: Any, share: Any, optimal: Mask, start: int, stop: int
) -> tuple[Any, Any, int]:
    """Mark the ties. Returns the most that any pair gains, and that a marked one loses."""
    gains = loses = core.unit * 0
    close_calls = 0
    for state in range(start, stop):
        best, scale = found.residual[state], found.scale[state]
        noise = _NOISE * core.unit * scale
        floor = best - noise - min(slack, share * scale)
        for pair in range(core.first_pair[state], core.first_pair[state + 1]):
            gain, error = found.gain[pair], rounding(core, pair) * found.terms[pair]
            optimal[pair] = gain + error >= floor
            gains = max(gains, gain + error)
            if optimal[pair]:
                loses = max(loses, error - gain)
            if core.unit and best - 1000 * slack < gain + error < best - noise:
                close_calls += 1
    return gains, loses, close_calls


def prove(
    core: Core,
    values: Numbers,
    ceilings: Ceilings | None,
    solve: Solve,
    height: Numbers | None = None,
    wanted: float = math.inf,
) -> Proof:
    """Judge `values`. `solve` is asked for a height if there is no bound, or none within `wanted`.

    `height` is worth trying first: it served a proof about the same transitions.
    """
    found, residual, share = advantages(core, values, ceilings)
    optimal = np.ones(core.n_pairs, dtype=bool)
    if residual == math.inf:
        return Proof(optimal, math.inf, math.inf, math.inf, core.zeros(core.n_states), 0)
    run = _judge.sized(2 * core.n_pairs)
    tie_share = min(4 * share, WIDEST_TIE)
    parts = core.over_states(
        lambda a, b: run(core, found, 2 * residual, tie_share, optimal, a, b), 2 * core.n_pairs
    )
    excess, close_calls = max(max(part[:2]) for part in parts), sum(part[2] for part in parts)
    bound = residual if core.exact else excess / core.leak if core.leak else math.inf
    if core.exact or (core.leak and bound <= wanted):
        return Proof(optimal, bound, residual, share, found.scale, close_calls)

    heights = Heights(core, found, optimal, bound)
    if not core.leak:
        heights.attempt(cost_to_come(core, values, optimal) if height is None else height)
        if not heights.bound <= 1e4 * excess * core.n_states:
            heights.search(solve, 1.0)
    if wanted < heights.bound < math.inf:
        heights.search(solve, max(wanted / heights.bound / 4, 1e-6))
    return Proof(
        heights.optimal, heights.bound, residual, share, found.scale, close_calls, heights.best
    )
