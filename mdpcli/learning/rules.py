"""The update rules. Simulation, replay and exact replay all call these."""

from typing import Any, NamedTuple

from mdpcli.jit import helper
from mdpcli.learning.exploration import expected_q, nth_best
from mdpcli.learning.schedules import Schedule, at_visit
from mdpcli.learning.table import Table, Traces, credit, refresh, settle, store
from mdpcli.model.arrays import Indices, Numbers

ALGORITHMS = ("q", "sarsa", "expected-sarsa", "double-q", "td", "mc")
Q, SARSA, EXPECTED_SARSA, DOUBLE_Q, TD, MC = range(6)


class Rule(NamedTuple):
    """The choices that shape the loop. Each mix is compiled on its own, with no dead branches."""

    algorithm: int
    explore: int
    traced: bool = False
    cuts: bool = False  # Watkins's Q(λ): an exploratory action ends the traces

    @property
    def predicts(self) -> bool:
        return self.algorithm in (TD, MC)


class Tuning(NamedTuple):
    gamma: Any
    fade: Any  # γλ
    accumulating: bool
    rate: Schedule
    exploration: Schedule
    policy: Numbers  # (pairs,) if one was given


class Sample(NamedTuple):
    state: Any
    slot: Any
    reward: Any
    next_state: Any
    next_slot: Any  # the action taken next, or -1 if that is unknown or there is none


class Update(NamedTuple):
    """The numbers of one update, for showing its arithmetic."""

    old: Any
    ahead: Any  # what stood for the rest of the episode
    rate: Any
    half: int  # which table double Q-learning updated


@helper()
def update(
    algorithm: int,
    explore: int,
    traced: bool,
    cuts: bool,
    table: Table,
    traces: Traces,
    tuning: Tuning,
    sample: Sample,
    episode_rate: Any,
    exploration: Any,
    uniform: float,
) -> Update:
    """One step of a temporal-difference learner. Only double Q-learning uses `uniform`."""
    state, slot, following = sample.state, sample.slot, sample.next_state
    table.visits[slot] += 1
    rate = at_visit(tuning.rate, episode_rate, table.visits[slot])
    if algorithm == DOUBLE_Q:
        return _update_one_half(table, tuning.gamma, sample, rate, uniform)
    if traced:
        refresh(table, traces, state)
        refresh(table, traces, following)
    old, ahead = table.q[slot], table.best[following]
    if algorithm == SARSA and sample.next_slot >= 0:
        ahead = table.q[sample.next_slot]
    elif (
        algorithm == EXPECTED_SARSA
        and table.first_slot[following] < table.first_slot[following + 1]
    ):
        ahead = expected_q(explore, table, tuning.policy, following, exploration)
    error = sample.reward + tuning.gamma * ahead - old
    if traced:
        explores = cuts and sample.next_slot >= 0 and table.q[sample.next_slot] != ahead
        credit(table, traces, state, slot, rate, error, tuning.fade, tuning.accumulating)
        if explores:
            settle(table, traces, False)
    else:
        store(table, state, slot, old + rate * error)
    return Update(old, ahead, rate, 0)


@helper()
def _update_one_half(table: Table, gamma: Any, sample: Sample, rate: Any, uniform: float) -> Update:
    """One table picks the next action, and the other says what it is worth."""
    half = int(2 * uniform)
    halves, slot = table.halves, sample.slot
    first, last = table.first_slot[sample.next_state], table.first_slot[sample.next_state + 1]
    ahead = table.best[sample.next_state]
    if first < last:
        own = len(table.q) * half
        best, ties = halves[own + first], 0
        for other in range(first, last):
            best = max(best, halves[own + other])
        for other in range(first, last):
            ties += 1 if halves[own + other] == best else 0
        chosen = nth_best(halves, own + first, own + last, best, int((2 * uniform - half) * ties))
        ahead = halves[chosen - own + len(table.q) * (1 - half)]
    entry = len(table.q) * half + slot
    old = halves[entry]
    halves[entry] = old + rate * (sample.reward + gamma * ahead - old)
    store(table, sample.state, slot, (halves[slot] + halves[len(table.q) + slot]) / 2)
    return Update(old, ahead, rate, half)


class Episode(NamedTuple):
    """Monte Carlo's memory of the episode so far."""

    state: Indices
    reward: Numbers  # on finishing, each becomes the return from its step
    first_visit: Indices  # (states,) scratch


@helper(forceinline=False)
def finish_episode(
    table: Table, tuning: Tuning, episode: Episode, steps: int, last_state: int, episode_rate: Any
) -> None:
    """First-visit Monte Carlo. An episode that was cut takes the rest from its last state's value."""
    total = table.best[last_state]
    for step in range(steps - 1, -1, -1):
        episode.reward[step] = total = episode.reward[step] + tuning.gamma * total
        episode.first_visit[episode.state[step]] = step
    for step in range(steps):
        state = episode.state[step]
        if episode.first_visit[state] == step:
            slot = table.first_slot[state]
            table.visits[slot] += 1
            rate = at_visit(tuning.rate, episode_rate, table.visits[slot])
            store(table, state, slot, table.q[slot] + rate * (episode.reward[step] - table.q[slot]))
