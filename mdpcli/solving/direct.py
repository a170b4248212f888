"""Policy iteration that improves in place, successors first, and so needs few evaluations."""

from collections.abc import Iterator

import numpy as np

from mdpcli.jit import kernel
from mdpcli.model.arrays import Indices, Mask, Numbers
from mdpcli.solving import graph
from mdpcli.solving.backups import advantage, rounding, sweep
from mdpcli.solving.chain import Chain
from mdpcli.solving.core import Core
from mdpcli.solving.elimination import Allowance, eliminate
from mdpcli.solving.evaluation import Evaluator
from mdpcli.solving.links import Links, search
from mdpcli.solving.rounds import Rounds

_MOST_STATES = 128
_MOST_TRANSITIONS = 6000


def suits(core: Core) -> bool:
    """Whether elimination in plain Python is the quick way."""
    small = core.n_states <= _MOST_STATES and len(core.next_state) <= _MOST_TRANSITIONS
    return small or core.exact


@kernel()
def _improve(core: Core, order: Indices, values: Numbers, choice: Indices) -> int:
    switches = 0
    for state in order:
        current = choice[state]
        if current < 0:
            continue
        best, terms, magnitude = advantage(core, state, current, values)
        # A switch must beat rounding, or tied actions would swap for ever.
        bar = best + rounding(core, current) * terms + 8 * core.unit * magnitude
        for pair in range(core.first_pair[state], core.first_pair[state + 1]):
            if pair != current:
                gain, terms, _ = advantage(core, state, pair, values)
                if gain - rounding(core, pair) * terms > bar:
                    best, bar, choice[state] = gain, gain, pair
        switches += choice[state] != current
        if best > 0:
            values[state] += best
    return switches


def improvements(
    core: Core, choice: Indices, allowance: Allowance
) -> Iterator[tuple[Numbers, Mask | None]]:
    """Each policy's values, as `choice` is improved in place until nothing is better.

    At discount 1 the first policy must end. If an improved one does not, the states that it
    traps come with the values, and go back to their old actions when the search is resumed.
    """
    order = search(Links.of(core)).order
    values, evaluator = core.fixed.copy(), None
    seen: set[int] = set()
    while (fingerprint := hash(choice.tobytes())) not in seen:
        seen.add(fingerprint)
        if suits(core):
            values = eliminate(core, choice, allowance)
        else:
            chain = Chain.of(core, choice)
            evaluator = evaluator or Evaluator(core, chain)
            for _ in range(2):
                evaluator.correct(chain, values, 1e-8)
        before = choice.copy()
        allowance.spend(2 * core.work, values[0])
        switches = _improve.sized(3 * core.work)(core, order, values.copy(), choice)
        trapped = graph.never_ending(core, choice) if switches and not core.leak else None
        yield values, trapped if trapped is not None and trapped.any() else None
        if trapped is not None:
            choice[trapped] = before[trapped]


def solve(core: Core, start: Numbers | None, rounds: Rounds, allowance: Allowance) -> Numbers:
    """The optimal values. At discount 1, every policy that never ends must lose without limit."""
    if start is None and not core.leak:
        choice = graph.ending_choice(core)
    else:
        choice = sweep(core, core.fixed if start is None else start)[0].choice(core)
        if not core.leak and (trapped := graph.never_ending(core, choice)).any():
            choice = np.where(trapped, graph.ending_choice(core), choice)
    values = core.fixed
    for values, _ in improvements(core, choice, allowance):  # noqa: B007
        rounds.begin("policy iteration")
    return values
