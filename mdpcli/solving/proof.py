"""From approximate values to the optimal actions and a true bound, rounding included.

If no action's advantage Q - V exceeds c, no policy gains more than c a step on V; if no listed
action's is below -c, none of their combinations loses more. The rest is a bound on the steps.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mdpcli.jit import kernel
from mdpcli.model.arrays import Indices, Mask, Numbers
from mdpcli.solving import graph
from mdpcli.solving.backups import advantage, rounding
from mdpcli.solving.core import AHEAD, Core, fetch_pair

_WIDEST_TIE = 1e-6
_NOISE = 64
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


class Proof(NamedTuple):
    optimal: Mask
    bound: Any
    residual: float
    relative_residual: float  # the largest, as a share of its own state's scale
    scale: Numbers
    close_calls: int  # pairs that are neither plainly tied nor plainly worse
    height: Numbers | None = None  # at discount 1, the function that bounded the steps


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
                if gain < -10 * _WIDEST_TIE * terms:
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
    solve: Callable[[Core], Numbers],
    height: Numbers | None = None,
) -> Proof:
    """Judge `values`. At discount 1, `solve` may be asked for the longest expected run.

    `height` is worth trying first: it served a proof about the same transitions.
    """
    found, residual, share = advantages(core, values, ceilings)
    optimal = np.ones(core.n_pairs, dtype=bool)
    if residual == math.inf:
        return Proof(optimal, math.inf, math.inf, math.inf, core.zeros(core.n_states), 0)
    run = _judge.sized(2 * core.n_pairs)
    tie_share = min(4 * share, _WIDEST_TIE)
    parts = core.over_states(
        lambda a, b: run(core, found, 2 * residual, tie_share, optimal, a, b), 2 * core.n_pairs
    )
    excess = max(max(part[:2]) for part in parts)
    if core.exact:
        bound = residual
    elif core.leak:
        bound = excess / core.leak
    else:
        height = _cost_to_come(core, values, optimal) if height is None else height
        optimal, bound, height = _undiscounted(core, found, optimal, excess, solve, height)
    close_calls = sum(part[2] for part in parts)
    return Proof(optimal, bound, residual, share, found.scale, close_calls, height)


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


def _cost_to_come(core: Core, values: Numbers, optimal: Mask) -> Numbers | None:
    """A height that each listed action lowers, where all have a cost or may end the run."""
    unpaid, top = optimal & (core.reward >= 0), values.max()
    if unpaid.any():
        if (unpaid & ~core.may_enter(core.is_terminal)).any():
            return None
        top = 2 * np.abs(values).max() + core.size.max()
    return np.where(core.is_terminal, 0, top - values)


def _undiscounted(
    core: Core,
    found: Advantages,
    optimal: Mask,
    excess: float,
    solve: Callable[[Core], Numbers],
    height: Numbers | None,
) -> tuple[Mask, float, Numbers | None]:
    """Bound the steps by a height that every listed action is expected to lower."""
    free = core.but(reward=np.zeros(core.n_pairs), size=np.zeros(core.n_pairs))

    def attempt(height: Numbers) -> tuple[float, Mask]:
        """The bound that `height` gives, and the pairs that spoil it."""
        change, largest, _ = advantages(free, height)
        spoilers = np.zeros(core.n_pairs, dtype=bool)
        rate = _rate.sized(2 * core.n_pairs)(core, found, change, optimal, spoilers)
        sound = largest < math.inf and height.min() >= 0
        return rate * float(height.max()) if sound and rate < math.inf else math.inf, spoilers

    if height is not None and (bound := attempt(height)[0]) <= 1e4 * excess * core.n_states:
        return optimal, bound, height

    _, circling = graph.end_components(core, optimal)
    if circling.any():  # Steps that cost too little to show must still not go on for ever.
        optimal = graph.steered(core, circling, optimal & ~circling)
    counted = optimal | (found.gain + errors(core, found) > 0)
    for _ in range(10):
        stranded = ~core.any_pair(optimal) & ~core.is_terminal
        if stranded.any() or graph.end_components(core, counted)[1].any():
            break
        ones = np.ones(core.n_pairs)
        steps = core.but(reward=ones, size=ones, fixed=np.zeros(core.n_states)).keeping(counted)
        bound, spoilers = attempt(height := solve(steps))
        if bound < math.inf or not (spoilers & ~counted).any():
            return optimal, bound, height
        counted |= spoilers
    return optimal, math.inf, None
