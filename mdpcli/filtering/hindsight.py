"""What the whole history says of each step: smoothing, and the most likely path."""

import math
from typing import Any

import numpy as np

from mdpcli.filtering.dynamics import STAYS, Dynamics, likelihood, pair_for
from mdpcli.filtering.filter import Filter
from mdpcli.filtering.steps import Record
from mdpcli.filtering.wide import SMALLEST, TINY, narrowed, times
from mdpcli.jit import helper, kernel
from mdpcli.model.arrays import Indices, Numbers, filled
from mdpcli.model.experience import History

_WORK_AT_ONCE = 50_000_000


@helper()
def _index(record: Record, entry: int, where: Indices) -> None:
    """Note where each state of an entry lies. Older notes point outside the entry."""
    for at in range(record.first[entry], record.first[entry + 1]):
        where[record.states[at]] = at


@helper()
def _moves(dynamics: Dynamics, state: int, action: int) -> tuple[int, int]:
    """A range of outcomes; -1 to 0 stands for staying put."""
    pair = pair_for(dynamics, state, action)
    if pair == STAYS:
        return -1, 0
    return dynamics.first_outcome[pair] + 0, dynamics.first_outcome[pair + 1] + 0


@kernel()
def _smooth(
    dynamics: Dynamics,
    sets: bool,
    record: Record,
    actions: Indices,
    out: Numbers,
    where: Indices,
    start: int,
    stop: int,
) -> None:
    """Share each state's smoothed weight among those that led to it, in proportion.

    The shares are at most 1, so ordinary floats do: what underflows here never grows again.
    """
    tiny = dynamics.tiny
    for step in range(stop - 1, start - 1, -1):
        _index(record, 2 * step + 2, where)
        for at in range(record.first[2 * step + 3], record.first[2 * step + 4]):
            out[where[record.states[at]]] = out[at]
        for at in range(record.first[2 * step + 1], record.first[2 * step + 2]):
            state = record.states[at]
            first, last = _moves(dynamics, state, actions[step + 1])
            for outcome in range(first, last):
                later = where[state if outcome < 0 else dynamics.next_state[outcome]]
                if out[later] > 0 and sets:
                    out[at] = out[later]
                elif out[later] > 0:
                    chance = 0 * tiny + 1 if outcome < 0 else dynamics.probability[outcome]
                    flow, level = times(record.mantissa[at], record.level[at], chance, tiny)
                    share = narrowed(
                        flow / record.mantissa[later], level - record.level[later], tiny
                    )
                    out[at] += max(share * out[later], SMALLEST) if tiny else share * out[later]


def _spans(done: Filter, count: int) -> list[tuple[int, int, float]]:
    """Ranges of steps that are short enough for Ctrl-C to be heard, with the work of each."""
    model, record = done.model, done.record
    work = (
        record.first[record.used[0]]
        * (model.n_transitions / max(model.n_pairs, 1) + 2)
        / max(count, 1)
    )
    stride = max(int(_WORK_AT_ONCE / (work + 1)), 1)
    return [
        (start, min(start + stride, count), work * min(stride, count))
        for start in range(0, count, stride)
    ]


def smoothed(done: Filter, history: History) -> Numbers:
    """Numbers to read the filter's record with: each belief, given the whole history."""
    record, count = done.record, len(history.action)
    out = filled(int(record.first[2 * count]), 0, done.model.exact)
    if count:
        last = slice(record.first[2 * count - 1], len(out))
        out[last] = done.belief.dense(done.model.n_states)[record.states[last]]
    where = np.zeros(done.model.n_states, np.int64)
    for start, stop, work in reversed(_spans(done, count - 1)):
        _smooth.sized(work)(
            done.dynamics, done.sets, record, history.action, out, where, start, stop
        )
    return out


@kernel()
def _viterbi(
    dynamics: Dynamics,
    record: Record,
    history: History,
    score: Numbers,
    came_from: Indices,
    where: Indices,
    merged: Numbers,
    start: int,
    stop: int,
) -> None:
    """Log scores, relative to the best of the step before so that they keep their digits."""
    for step in range(start + 1, stop + 1):
        action, seen = history.action[step], history.observation[step]
        earlier, here, end = (
            record.first[2 * step - 1],
            record.first[2 * step + 1],
            record.first[2 * step + 2],
        )
        _index(record, 2 * step + 1, where)
        top = -math.inf
        for at in range(earlier, record.first[2 * step]):
            top = max(top, score[at])
        for at in range(earlier, record.first[2 * step]):
            state = record.states[at]
            first, last = _moves(dynamics, state, action)
            # A next state that is listed twice is one move.
            for outcome in range(first, last):
                target = state if outcome < 0 else dynamics.next_state[outcome]
                merged[target] += 1.0 if outcome < 0 else dynamics.probability[outcome]
            for outcome in range(first, last):
                target = state if outcome < 0 else dynamics.next_state[outcome]
                if merged[target] > 0 and where[target] >= here:
                    candidate = score[at] - top + math.log(merged[target])
                    if candidate > score[where[target]]:
                        score[where[target]], came_from[where[target]] = candidate, at
                merged[target] = 0.0
        if seen >= 0:
            for at in range(here, end):
                table = dynamics.table_of_action[action]
                score[at] += math.log(likelihood(dynamics, table, record.states[at], seen))


@kernel()
def _trace_back(came_from: Indices, at: Any, path: Indices) -> None:
    for step in range(len(path) - 1, -1, -1):
        path[step] = at
        at = came_from[at]


def likeliest_path(done: Filter, history: History) -> Indices:
    """One state for each step, with the start summed out."""
    record, count, states = done.record, len(history.action), done.model.n_states
    path = np.empty(count, np.int64)
    if not count:
        return path
    size = int(record.first[2 * count])
    score, came_from = np.full(size, -math.inf), np.zeros(size, np.int64)
    first = slice(record.first[1], record.first[2])
    with np.errstate(divide="ignore"):
        score[first] = np.log(record.mantissa[first].astype(float)) + record.level[
            first
        ] * math.log(TINY)
    scratch = np.zeros(states, np.int64), np.zeros(states)
    for start, stop, work in _spans(done, count - 1):
        _viterbi.sized(2 * work)(
            done.dynamics, record, history, score, came_from, *scratch, start, stop
        )
    last = int(record.first[2 * count - 1])
    _trace_back.sized(count)(came_from, last + int(score[last:].argmax()), path)
    return np.asarray(record.states[path])
