"""How much each pair gains on given values, and how far rounding may have moved that."""

import math
from typing import Any, NamedTuple

import numpy as np

from mdpcli.jit import kernel
from mdpcli.model.arrays import Indices, Numbers
from mdpcli.solving.backups import advantage, rounding
from mdpcli.solving.core import AHEAD, Core, fetch_pair

WIDEST_TIE = 1e-6
_SMALLEST_SCALE = 1e-280


class Ceilings(NamedTuple):
    """`q + drift` is at least each pair's Q. `peak` scales the rounding error of that claim."""

    q: Numbers
    drift: float
    peak: float
    choice: Indices  # the pairs that are likely to be best


class Advantages(NamedTuple):
    gain: Numbers  # (pairs,) Q - V
    terms: Numbers  # (pairs,) the size of its terms
    residual: Numbers  # (states,) the best gain
    scale: Numbers  # (states,) the size of the best Q's terms


@kernel()
def _advantages(
    core: Core, values: Numbers, ceilings: Ceilings, out: Advantages, start: int, stop: int
) -> tuple[Any, Any]:
    largest = largest_share = core.unit * 0
    for state in range(start, stop):
        best = scale = core.unit * 0
        found = False
        if state + AHEAD < len(ceilings.choice):
            fetch_pair(core, max(ceilings.choice[state + AHEAD], 0))
        for pair in range(core.first_pair[state], core.first_pair[state + 1]):
            if len(ceilings.q):
                terms = core.size[pair] + ceilings.peak
                gain = ceilings.q[pair] + ceilings.drift - values[state]
                gain += 4 * rounding(core, pair) * terms
                if gain < -10 * WIDEST_TIE * terms:
                    out.gain[pair], out.terms[pair] = gain, 0.0
                    continue
            gain, terms, magnitude = advantage(core, state, pair, values)
            out.gain[pair], out.terms[pair] = gain, terms
            if not found or not gain <= best:
                best, scale, found = gain, magnitude, True
        out.residual[state], out.scale[state] = best, scale
        if not abs(best) < math.inf or (
            not found and core.first_pair[state] < core.first_pair[state + 1]
        ):
            return math.inf, math.inf
        largest = max(largest, abs(best))
        scale = max(scale, abs(values[state]), _SMALLEST_SCALE)
        if core.unit and abs(best) > largest_share * scale:
            largest_share = abs(best) / scale
    return largest, largest_share


def advantages(
    core: Core, values: Numbers, ceilings: Ceilings | None = None
) -> tuple[Advantages, Any, Any]:
    """Each pair's advantage, and the largest residual: as it is, and as a share of its scale."""
    sizes = core.n_pairs, core.n_pairs, core.n_states, core.n_states
    out = Advantages._make(np.empty(size, core.reward.dtype) for size in sizes)
    run = _advantages.sized(3 * core.work)
    known = ceilings or Ceilings(np.empty(0), 0.0, 0.0, np.empty(0, np.int64))
    work = core.work if ceilings is None else 4 * core.n_pairs + 2 * core.policy_work
    parts = core.over_states(lambda a, b: run(core, values, known, out, a, b), work)
    return out, max(part[0] for part in parts), max(part[1] for part in parts)


def errors(core: Core, found: Advantages) -> Numbers:
    """How far rounding may have moved each advantage."""
    return np.asarray(core.unit * (2.0 * np.diff(core.first_outcome) + 24) * found.terms)


def shaped(core: Core, values: Numbers) -> Core:
    """The model whose optimum is what `values` lack: its rewards are their advantages."""
    found, _, _ = advantages(core, values)
    size = 2 * found.terms  # Twice, for the error of computing them and then that of using them.
    return core.but(reward=found.gain, size=size, fixed=core.zeros(core.n_states))
