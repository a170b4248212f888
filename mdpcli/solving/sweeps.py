"""Synchronous sweeps of a large model, in floats. Each call covers one range of states."""

import math
from typing import Any, NamedTuple

import numpy as np

from mdpcli.jit import helper, kernel
from mdpcli.model.arrays import INDEX, Indices, Numbers
from mdpcli.solving.core import Core, fetch_pair
from mdpcli.solving.proof import Ceilings

_AHEAD = 12
BATCH = 1024


@helper()
def _mean_next(chance: Numbers, target: Indices, first: int, last: int, values: Numbers) -> Any:
    """The expected next value, in floats. Four running sums keep a long row's additions apart."""
    a = b = c = d = 0.0
    if last - first < 16:
        for outcome in range(first, last):
            a += chance[outcome] * values[target[outcome]]
        return a
    chance, target = chance[first:last], target[first:last]
    for quarter in range(len(chance) // 4):
        a += chance[4 * quarter] * values[target[4 * quarter]]
        b += chance[4 * quarter + 1] * values[target[4 * quarter + 1]]
        c += chance[4 * quarter + 2] * values[target[4 * quarter + 2]]
        d += chance[4 * quarter + 3] * values[target[4 * quarter + 3]]
    for rest in range(len(chance) // 4 * 4, len(chance)):
        a += chance[rest] * values[target[rest]]
    return (a + b) + (c + d)


@helper()
def _q(core: Core, pair: int, values: Numbers) -> Any:
    first, last = core.first_outcome[pair], core.first_outcome[pair + 1]
    mean = _mean_next(core.probability, core.next_state, first, last, values)
    return core.reward[pair] + core.gamma * mean


class Chain(NamedTuple):
    """One policy's rows, side by side: read where they lie, each would miss the cache."""

    pair: Indices  # the pair that each state's slot holds
    first: Indices
    last: Indices
    reward: Numbers
    next_state: Indices
    probability: Numbers

    @staticmethod
    def empty(core: Core) -> "Chain":
        """A slot for each state, as long as its longest row."""
        count = core.n_states
        first = np.empty(count, INDEX)
        size = _lay_out.sized(core.n_pairs)(core, first)
        rows = np.empty(size, INDEX), np.empty(size)
        return Chain(np.full(count, -1), first, first.copy(), np.empty(count), *rows)


@kernel()
def _lay_out(core: Core, first: Indices) -> int:
    size = 0
    for state in range(len(first)):
        first[state], longest = size, 0
        for pair in range(core.first_pair[state], core.first_pair[state + 1]):
            length = np.int64(core.first_outcome[pair + 1] - core.first_outcome[pair])
            longest = max(longest, int(length))
        size += longest
    return size


@helper()
def _load(core: Core, chain: Chain, state: int, pair: int) -> None:
    slot = chain.first[state]
    for outcome in range(core.first_outcome[pair], core.first_outcome[pair + 1]):
        chain.next_state[slot] = core.next_state[outcome]
        chain.probability[slot] = core.probability[outcome]
        slot += 1
    chain.pair[state], chain.last[state], chain.reward[state] = pair, slot, core.reward[pair]


@helper()
def _followed(chain: Chain, gamma: float, state: int, values: Numbers) -> Any:
    first, last = chain.first[state], chain.last[state]
    if first == last:
        return values[state]
    mean = _mean_next(chain.probability, chain.next_state, first, last, values)
    return chain.reward[state] + gamma * mean


@kernel()
def choose_greedily(core: Core, choice: Indices, chain: Chain, start: int, stop: int) -> None:
    """The first policy: the best immediate reward."""
    for state in range(start, stop + _AHEAD):
        if state < stop:
            chosen = -1
            for pair in range(core.first_pair[state], core.first_pair[state + 1]):
                if chosen < 0 or core.reward[pair] > core.reward[chosen]:
                    chosen = pair + 0
            choice[state] = chosen
            fetch_pair(core, max(chosen, 0))
        if state - _AHEAD >= start and choice[state - _AHEAD] >= 0:
            _load(core, chain, state - _AHEAD, choice[state - _AHEAD])


@helper()
def _find_rivals(
    core: Core,
    chain: Chain,
    values: Numbers,
    out: Numbers,
    choice: Indices,
    ceilings: Ceilings,
    rivals: Indices,
    start: int,
    stop: int,
) -> tuple[int, int]:
    """List a batch of (state, pair) that might beat the choice, with no branch to mispredict."""
    count = 0
    for state in range(start, stop):
        if count >= BATCH or state - start >= BATCH:
            return state, count
        if choice[state] != chain.pair[state]:
            _load(core, chain, state, choice[state])
        out[state] = _followed(chain, core.gamma, state, values)
        if choice[state] >= 0:
            ceilings.q[choice[state]] = bar = out[state] - ceilings.drift
            for pair in range(core.first_pair[state], core.first_pair[state + 1]):
                rivals[count, 0], rivals[count, 1] = state, pair
                count += 1 if ceilings.q[pair] > bar else 0
    return stop, count


@helper()
def _try_rivals(
    core: Core,
    values: Numbers,
    out: Numbers,
    choice: Indices,
    ceilings: Ceilings,
    rivals: Indices,
    count: int,
) -> None:
    # Two loops, so that no branch waits on a sum, and the rows are loaded side by side.
    for rival in range(count):
        fetch_pair(core, rivals[min(rival + _AHEAD, count - 1), 1])
        ceilings.q[rivals[rival, 1]] = _q(core, rivals[rival, 1], values)
    for rival in range(count):
        state, pair = rivals[rival, 0], rivals[rival, 1]
        q = ceilings.q[pair]
        ceilings.q[pair] = q - ceilings.drift
        if q > out[state] + 4 * core.unit * abs(q):
            out[state], choice[state] = q, pair


@kernel()
def improve(
    core: Core,
    chain: Chain,
    values: Numbers,
    out: Numbers,
    choice: Indices,
    ceilings: Ceilings,
    rivals: Indices,
    start: int,
    stop: int,
) -> tuple[float, float, int]:
    """A backup that skips the pairs whose Q cannot have risen to the best since it was computed.

    Returns the least and the greatest change, and the number of states that switched.
    """
    low, high, switches = math.inf, -math.inf, 0
    while start < stop:
        end, count = _find_rivals(core, chain, values, out, choice, ceilings, rivals, start, stop)
        _try_rivals(core, values, out, choice, ceilings, rivals, count)
        for state in range(start, end):
            if choice[state] != chain.pair[state]:
                _load(core, chain, state, choice[state])
                switches += 1
            low, high = min(low, out[state] - values[state]), max(high, out[state] - values[state])
        start = end
    return low, high, switches


@kernel()
def follow(
    chain: Chain, gamma: float, values: Numbers, out: Numbers, start: int, stop: int
) -> tuple[float, float]:
    """One evaluation sweep. Returns the least and the greatest change."""
    low, high = math.inf, -math.inf
    for state in range(start, stop):
        out[state] = value = _followed(chain, gamma, state, values)
        low, high = min(low, value - values[state]), max(high, value - values[state])
    return low, high
