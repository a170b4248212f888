"""The guaranteed value, when nature picks the worst outcome that is possible.

Against a fixed policy nature faces a deterministic problem, which the ordinary solver answers.
The agent improves its policy against that answer until nothing is better.
"""

import math
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from mdpcli.errors import NoAnswer
from mdpcli.model.arrays import (
    EPSILON,
    INDEX,
    Indices,
    Numbers,
    entries_of,
    filled,
    finite,
    first_marked,
    number,
    offsets_from,
    owners,
    reduce_runs,
)
from mdpcli.solving import guarantees
from mdpcli.solving.backups import sweep
from mdpcli.solving.core import Core
from mdpcli.solving.optimum import Optimum, Task, in_floats, optimum, too_large, widened
from mdpcli.solving.repair import NoTotal
from mdpcli.solving.rounds import Rounds

_METHOD = "strategy iteration"
_SWEEPS_BETWEEN = 50
_WORTH_FRACTIONS = 2000
_WHOLE_IN_FLOATS = 2**48


def worst_case(task: Task, tol: float, rounds: Rounds) -> Optimum:
    core = task.core
    if not core.leak:
        if guarantees.every_cycle_costs(core):
            rounds.begin("shortest guaranteed paths")
            found = guarantees.shortest(core)
        elif (order := guarantees.order_without_cycles(core)) is not None:
            rounds.begin("one backward pass")
            found = guarantees.backwards(core, order)
        elif core.exact or not (core.work <= _WORTH_FRACTIONS or guarantees.can_gain(core)):
            found = _undiscounted(core, rounds)
        else:  # The sign of a cycle may hang on digits that floats have lost.
            return in_floats(_undiscounted(task.exactly().core, rounds))
    else:
        found = _discounted(core, tol, rounds)
    if not core.exact and found.bound > tol and core.work <= _WORTH_FRACTIONS:
        return in_floats(worst_case(task.exactly(), tol, Rounds()))
    if found.bound == math.inf:
        raise too_large()
    return found


def _best_of(core: Core, first_pair: Indices, outcomes: Indices, sign: int, tol: float) -> Optimum:
    """Solve the deterministic problem whose actions are these outcomes, for the side of `sign`."""
    paid = core.outcome_reward[outcomes]
    side = core.but(
        first_pair=first_pair,
        first_outcome=np.arange(len(paid) + 1, dtype=INDEX),
        next_state=core.next_state[outcomes],
        probability=filled(len(paid), 1, core.exact),
        outcome_reward=paid[:0],
        reward=sign * paid,
        size=np.abs(paid),
        fixed=sign * core.fixed,
        worst=False,
        unit=core.unit if core.exact else EPSILON,
    )
    found = optimum(Task(side, side.from_decimals), tol, Rounds())
    return Optimum(0 + sign * found.values, found.optimal, found.bound)


def _natures_reply(core: Core, choice: Indices, tol: float) -> Optimum:
    """The values of a policy: nature's actions are its outcomes, and nature gains what it loses."""
    outcomes, first_outcome = entries_of(core.first_outcome, choice[choice >= 0])
    return _best_of(core, first_outcome[offsets_from(choice >= 0)], outcomes, -1, tol)


def _agents_reply(core: Core, values: Numbers, tol: float) -> Optimum:
    """The best that the agent could do, if nature kept to the outcomes that look worst."""
    after = core.outcome_reward + core.gamma * values[core.next_state]
    worst = reduce_runs(np.minimum, after, core.first_outcome, 0)[owners(core.first_outcome)]
    return _best_of(core, core.first_pair, first_marked(after == worst, core.first_outcome), 1, tol)


def _looked_ahead(core: Core, values: Numbers, choice: Indices) -> Indices:
    """Improve `choice`, and go on while sweeps find more: evaluating costs far more than they do."""
    for _ in range(_SWEEPS_BETWEEN):
        backup, _ = sweep(core, values, in_place=True)
        improved = backup.choice(core, choice)
        if np.array_equal(improved, choice):
            break
        values, choice = backup.values, improved
    return choice


def _discounted(core: Core, tol: float, rounds: Rounds) -> Optimum:
    choice = _looked_ahead(core, core.fixed, sweep(core, core.fixed)[0].choice(core))
    seen: set[int] = set()
    floor = Optimum(core.fixed, core.is_terminal, 0)
    while (fingerprint := hash(choice.tobytes())) not in seen:
        seen.add(fingerprint)
        rounds.begin(_METHOD)
        floor = _natures_reply(core, choice, min(tol, 1e-8) * float(core.leak) / 8)
        choice = _looked_ahead(core, floor.values, choice)
    values = floor.values
    backup, change = sweep(core, values, 64 * core.unit * np.abs(values))
    if core.exact:
        return Optimum(values, backup.tied, change)
    bound, largest = (change + float(backup.noise.max())) / core.leak, float(np.abs(values).max())
    tied = backup.tied
    if widened(bound, largest) > tol and largest < math.inf and core.work > _WORTH_FRACTIONS:
        # Near discount 1 a sweep proves little, but each side's best reply hems the value in.
        roof = _agents_reply(core, values, tol / 8)
        reading = 2 * EPSILON * np.abs(core.outcome_reward).max() / core.leak
        gap = np.abs(roof.values - values).max() + roof.bound + floor.bound + reading
        if gap < bound:
            bound, tied = gap, roof.optimal
    return Optimum(values, tied, widened(bound, largest))


def _in_whole_numbers(core: Core, step: int) -> tuple[Core, int]:
    """The game with each amount a multiple of `step`, and the factor that made it so.

    A large game is in floats if they can hold all of its sums exactly, and else in fractions.
    """
    amounts = {a: number(a, True) for a in {*core.outcome_reward.tolist(), *core.fixed.tolist()}}
    scale = step * math.lcm(*(amount.denominator for amount in amounts.values()))
    fits = max(map(abs, amounts.values())) * scale * 16 * (core.n_states + 2) < _WHOLE_IN_FLOATS
    if fits and core.work > _WORTH_FRACTIONS:
        game = (core.in_floats() if core.exact else core).but(unit=0.0)
    else:
        game = core if core.exact else core.from_decimals()
    scaled = {given: number(amount * scale, game.exact) for given, amount in amounts.items()}
    arrays = {
        name: np.array([scaled[a] for a in getattr(core, name).tolist()], game.fixed.dtype)
        for name in ("outcome_reward", "fixed")
    }
    return game.but(**arrays), scale


def _rounded(values: Numbers, step: int) -> Numbers:
    is_finite = finite(values)
    values[is_finite] -= (values[is_finite] + step // 2) % step - step // 2
    return values


def _undiscounted(core: Core, rounds: Rounds) -> Optimum:
    """Exactly. A cycle that swings for ever has no total, so it is made to lose a little."""
    step = 8 * (core.n_states + 1)
    game, scale = _in_whole_numbers(core, step)
    tolls = (game.outcome_reward != 0).astype(game.fixed.dtype)
    values, choice = _strategy_iteration(
        game.but(outcome_reward=game.outcome_reward - tolls), rounds
    )
    values = _rounded(values, step)
    lost = np.asarray(values == -math.inf, dtype=bool)
    if lost.any() and guarantees.can_gain(game):
        helped = game.but(outcome_reward=game.outcome_reward + tolls)
        swinging = lost & (_strategy_iteration(helped, rounds)[0] != -math.inf)
        if swinging.any():
            raise NoTotal(swinging)
    optimal, is_finite = guarantees.safe_ties(game, values, choice), finite(values)
    values = values.astype(object)
    values[is_finite] = [Fraction(int(value), scale) for value in values[is_finite]]
    found = Optimum(values, optimal, Fraction(0))
    if core.exact:
        return found
    # The amounts were floats. With no gains on the way, only those at the end can cancel.
    ends = np.abs(core.outcome_reward).max(initial=0) + np.abs(core.fixed).max()
    found = in_floats(found)
    return replace(found, bound=2 * found.bound + 8 * EPSILON * ends)


def _strategy_iteration(core: Core, rounds: Rounds) -> tuple[Numbers, Indices]:
    """The agent starts by giving up everywhere, at a loss worse than any finite value."""
    ruin: Any = (
        8 * (core.n_states + 1) * (np.abs(np.append(core.outcome_reward, core.fixed)).max() + 1)
    )
    game, origin = core.with_stops(~core.is_terminal, -ruin)
    choice = np.where(game.is_terminal, -1, game.first_pair[1:].astype(int) - 1)
    while True:
        rounds.begin(_METHOD)
        reply = _natures_reply(game, choice, 0.01)
        if not reply.bound < 0.5:
            raise NoAnswer("float64 is too coarse to settle this game; use a discount just below 1")
        values = reply.values if game.exact else np.rint(reply.values)
        improved = _looked_ahead(game, values, choice)
        if np.array_equal(improved, choice):
            improved = _into_free_loops(game, values, choice)
        if np.array_equal(improved, choice):
            break
        choice = improved
    values[values < -ruin / 2] = -math.inf
    return values[:-1], np.where(choice < 0, -1, origin[choice])[:-1]


def _into_free_loops(core: Core, values: Numbers, choice: Indices) -> Indices:
    """Circling for 0 beats a negative value, though no single step of the circle looks better."""
    here = values[core.pair_state].repeat(np.diff(core.first_outcome))
    after = core.outcome_reward + values[core.next_state]
    better, free = after > here, (after == here) & (core.outcome_reward == 0)
    circling = (values < 0) & ~core.is_terminal
    while True:
        fine = np.asarray(better | (free & circling[core.next_state]), dtype=bool)
        pairs = reduce_runs(np.logical_and, fine, core.first_outcome, True)
        pairs &= circling[core.pair_state]
        if np.array_equal(core.any_pair(pairs), circling):
            return np.where(circling, first_marked(pairs, core.first_pair), choice)
        circling = core.any_pair(pairs)
