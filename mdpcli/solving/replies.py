"""Each side's best reply in the game against nature: a deterministic problem, solved as any other."""

import numpy as np

from mdpcli.model.arrays import (
    EPSILON,
    INDEX,
    Indices,
    Numbers,
    entries_of,
    filled,
    first_marked,
    offsets_from,
    owners,
    reduce_runs,
)
from mdpcli.solving.backups import sweep
from mdpcli.solving.core import Core
from mdpcli.solving.optimum import Optimum, Task, optimum
from mdpcli.solving.rounds import Rounds

METHOD = "strategy iteration"
_SWEEPS_BETWEEN = 50
_WORTH_FRACTIONS = 2000


def is_small(core: Core) -> bool:
    """Whether the game is quick to solve in fractions."""
    return core.work <= _WORTH_FRACTIONS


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


def natures_reply(core: Core, choice: Indices, tol: float) -> Optimum:
    """The values of a policy: nature's actions are its outcomes, and nature gains what it loses."""
    outcomes, first_outcome = entries_of(core.first_outcome, choice[choice >= 0])
    return _best_of(core, first_outcome[offsets_from(choice >= 0)], outcomes, -1, tol)


def agents_reply(core: Core, values: Numbers, tol: float) -> Optimum:
    """The best that the agent could do, if nature kept to the outcomes that look worst."""
    after = core.outcome_reward + core.gamma * values[core.next_state]
    worst = reduce_runs(np.minimum, after, core.first_outcome, 0)[owners(core.first_outcome)]
    return _best_of(core, core.first_pair, first_marked(after == worst, core.first_outcome), 1, tol)


def looked_ahead(core: Core, values: Numbers, choice: Indices) -> Indices:
    """Improve `choice`, and go on while sweeps find more: evaluating costs far more than they do."""
    for _ in range(_SWEEPS_BETWEEN):
        backup, _ = sweep(core, values, in_place=True)
        improved = backup.choice(core, choice)
        if np.array_equal(improved, choice):
            break
        values, choice = backup.values, improved
    return choice
