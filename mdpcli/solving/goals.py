"""Models that are far across and have a goal: solve outwards from it."""

import numpy as np

from mdpcli.jit import kernel
from mdpcli.model.arrays import INDEX, Indices, Mask, Numbers, entries_of, reduce_runs
from mdpcli.solving import graph, in_place
from mdpcli.solving.core import Core

_PROBED_STATES = 2000
_DEEP = 8
_LEVELS_PER_STRIDE = 2


@kernel()
def _mark_absorbing(core: Core, absorbing: Mask) -> None:
    for state in range(len(absorbing)):
        outcome = core.first_outcome[core.first_pair[state]]
        last = core.first_outcome[core.first_pair[state + 1]]
        absorbing[state] = True
        for edge in range(outcome, last):
            if core.next_state[edge] != state:
                absorbing[state] = False
                break


@kernel()
def _count_nearby(core: Core, origin: int, seen: Mask, queue: Indices) -> int:
    """How many states lie within a few steps; it gives up once `queue` is full."""
    seen[origin], queue[0] = True, origin
    head, count = 0, 1
    for _ in range(_DEEP):
        level_end = count
        for state in queue[head:level_end]:
            first = core.first_outcome[core.first_pair[state]]
            for outcome in range(first, core.first_outcome[core.first_pair[state + 1]]):
                if not seen[core.next_state[outcome]]:
                    if count == len(queue):
                        return count
                    seen[core.next_state[outcome]], queue[count] = True, core.next_state[outcome]
                    count += 1
        head = level_end
    return count


def _is_far_across(core: Core) -> bool:
    """Whether a state has few others nearby, as on a map and not in a random graph."""
    queue = np.empty(min(_PROBED_STATES, core.n_states // 2) + 1, INDEX)
    run = _count_nearby.sized(core.work * len(queue) / core.n_states)
    origins = core.n_states // 3, 2 * core.n_states // 3
    return all(run(core, o, np.zeros(core.n_states, bool), queue) < len(queue) for o in origins)


def _best_doorways(core: Core, edges: graph.Arrivals, goals: Mask, values: Numbers) -> Mask:
    """The goals that are best to enter, or rather the states beside them. Pits are not among them."""
    beside = np.unique(edges.source[entries_of(edges.first, np.flatnonzero(goals))[0]])
    pairs, first_pair = entries_of(core.first_pair, beside)
    near = core.taking(pairs, first_pair)
    entering = near.probability * goals[near.next_state]
    chance = reduce_runs(np.add, entering, near.first_outcome, 0)
    gain = reduce_runs(np.add, entering * values[near.next_state], near.first_outcome, 0)
    worth = np.where(chance > 0, near.reward + core.gamma * gain, -np.inf)
    worth = reduce_runs(np.maximum, worth, first_pair, -np.inf)
    doorways = np.zeros(core.n_states, dtype=bool)
    if len(beside):
        doorways[
            beside[worth >= 0.75 * worth.max() + 0.25 * worth.min() - 1e-9 * abs(worth.max())]
        ] = True
    return doorways


def solve_outwards(
    core: Core, residual: float, relative: float
) -> tuple[Numbers, graph.Arrivals] | None:
    """Values that are near the optimum, if the model suits this method; and its reversed edges."""
    goals = np.empty(core.n_states, dtype=bool)
    if not _is_far_across(core):
        return None
    _mark_absorbing.sized(core.n_states)(core, goals)
    if not goals.any():
        return None
    values = core.fixed.copy()
    in_place.one_pass(core, np.flatnonzero(goals).astype(core.next_state.dtype), values)
    edges = graph.arrivals(core, by_pair=False)
    distance, order = graph.outwards(edges, _best_doorways(core, edges, goals, values))
    if len(order) < (core.n_states - goals.sum()) / 2:
        return None
    levels = int(distance[order[-1]]) + 1
    order = np.concatenate([order, np.flatnonzero(distance == graph.FAR).astype(order.dtype)])

    # From below, a state takes its value from the side of the goal, which has already settled.
    steps = min(1 / core.leak if core.leak else np.inf, 20 * levels)
    values[~goals] = min(values.min(), 0) + steps * min(core.reward.min(), 0)
    stride = max(_LEVELS_PER_STRIDE * core.n_states // levels, core.n_states // 2000, 16)
    in_place.slide_window(core, order, values, stride, residual / 4, relative)
    return values, edges
