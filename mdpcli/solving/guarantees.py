"""Worst-case graph searches at discount 1: a pair is ready only when all of its outcomes are."""

import heapq
import math

import numpy as np

from mdpcli.jit import kernel
from mdpcli.model.arrays import Indices, Mask, Numbers, filled, finite, offsets_from, owners
from mdpcli.solving import graph
from mdpcli.solving.backups import sweep
from mdpcli.solving.core import Core
from mdpcli.solving.links import Links, search
from mdpcli.solving.optimum import Optimum, widened


def every_step_costs(core: Core) -> bool:
    """Whether each step that does not end the run has a cost that rounding cannot hide."""
    amounts = np.abs(core.outcome_reward).max(initial=0) * core.n_states + np.abs(core.fixed).max()
    going_on = core.outcome_reward[~core.is_terminal[core.next_state]]
    return bool((going_on < -1000 * core.unit * amounts).all())


@kernel(allocates=True)
def _dijkstra(
    core: Core,
    edges: graph.Arrivals,
    owner: Indices,
    waiting: Indices,
    values: Numbers,
    noise: Numbers,
) -> None:
    """Knuth's generalisation: settle the best state left, with the terminal ones first."""
    heap = [(values[0], 0)]
    heap.pop()
    settled = np.zeros(len(values), np.bool_)
    for state in range(len(values)):
        if core.first_pair[state] == core.first_pair[state + 1]:
            heap.append((-math.inf, state))
    while heap:
        state = heapq.heappop(heap)[1]
        if settled[state]:
            continue
        settled[state] = True
        for edge in range(edges.first[state], edges.first[state + 1]):
            pair = edges.source[edge]
            waiting[pair] -= 1
            source = owner[pair]
            if waiting[pair] or settled[source]:
                continue
            q, blur = math.inf, core.unit * 0
            for outcome in range(core.first_outcome[pair], core.first_outcome[pair + 1]):
                reward, target = core.outcome_reward[outcome], core.next_state[outcome]
                q = min(q, reward + values[target])
                blur = max(
                    blur, noise[target] + 4 * core.unit * (abs(reward) + abs(values[target]))
                )
            if q + blur >= values[source]:
                noise[source] = max(noise[source], blur)
            if q > values[source]:
                values[source] = q
                heapq.heappush(heap, (-q, source))


def shortest(core: Core) -> Optimum:
    """The best guaranteed totals, where every step costs."""
    values = np.where(core.is_terminal, core.fixed, -math.inf)
    noise = filled(core.n_states, 0, core.exact)
    waiting = np.diff(core.first_outcome).astype(np.int64)
    owner = core.pair_state.astype(np.int64)
    _dijkstra.sized(4 * core.work)(core, graph.arrivals(core, True), owner, waiting, values, noise)
    bound = noise.max()
    if not core.exact:
        bound = widened(bound, np.abs(values[finite(values)]).max(initial=0))
    return Optimum(values, sweep(core, values, noise)[0].tied, bound)


def safe_ties(core: Core, values: Numbers, choice: Indices) -> Mask:
    """The tied pairs, less those that would let nature keep the agent circling for less.

    `choice` is one optimal policy. The values are exact.
    """
    owner, pair_of = core.pair_state, owners(core.first_outcome)
    source = owner[pair_of]
    tied = sweep(core, values)[0].tied
    tight = core.outcome_reward + values[core.next_state] == values[source]
    tight = np.asarray(tight & tied[pair_of] & finite(values)[source], dtype=bool)

    def along(outcomes: Mask) -> Core:
        first_outcome = offsets_from(outcomes)[core.first_outcome]
        return core.but(first_outcome=first_outcome, next_state=core.next_state[outcomes])

    component = search(Links.of(along(tight))).component
    circling = tight & (component[source] == component[core.next_state])
    harmful = circling & ((core.outcome_reward != 0) | (values[source] > 0))
    circling &= np.isin(component[source], component[source[harmful]])

    listed = np.zeros(core.n_pairs, dtype=bool)
    done = core.is_terminal | (values == math.inf)
    while (
        ready := tied & ~done[owner] & ~core.any_outcome(circling & ~done[core.next_state])
    ).any():
        listed |= ready
        done |= core.any_pair(ready)
    return listed | core.marking(np.where(core.any_pair(listed), -1, choice))
