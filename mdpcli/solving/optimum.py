"""The optimum with its proof: floats first, then refinement, then fractions, as far as is needed."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from mdpcli.errors import InputError, NoAnswer
from mdpcli.model.arrays import Mask, Numbers, finite, numbers
from mdpcli.solving import direct, proof
from mdpcli.solving.core import Core
from mdpcli.solving.cycles import NeedsFractions
from mdpcli.solving.elimination import Allowance, TooCostly
from mdpcli.solving.proof import Proof
from mdpcli.solving.refinement import RELATIVE_TO_TOL, longest_run, refined, widened
from mdpcli.solving.repair import Repair, has_doubtful_signs, repair
from mdpcli.solving.rounds import Rounds

_SPARE_FRACTIONS = 300_000
_NEEDED_FRACTIONS = 10_000_000

Starter = Callable[[Core], Numbers | None]


@dataclass(frozen=True)
class Task:
    """A core, and the means to have it in fractions should floats fall short."""

    core: Core
    in_fractions: Callable[[], Core]

    def exactly(self) -> "Task":
        try:
            return replace(self, core=self.in_fractions())
        except InputError as error:
            cause = "float64 cannot settle this problem, and fractions cannot be used"
            raise NoAnswer(f"{cause}: {error}") from None


@dataclass(frozen=True)
class Optimum:
    values: Numbers
    optimal: Mask
    bound: Any
    repair: Repair | None = None


def optimum(task: Task, tol: float, rounds: Rounds, starter: Starter | None = None) -> Optimum:
    """`starter` may offer first values for the repaired model. May raise NoTotal or OutOfRounds."""
    core = task.core
    if core.exact:
        return _in_fractions(core, rounds, Allowance(), None, starter)
    try:
        if not core.leak and has_doubtful_signs(core):
            reward = task.exactly().core.reward.astype(float)
            core = core.but(reward=reward, size=np.abs(reward))
        repaired = repair(core)
    except NeedsFractions:
        return in_floats(_in_fractions(task.exactly().core, rounds, Allowance(), None, starter))

    with np.errstate(all="ignore"):
        start = starter(repaired.core) if starter else None
        values, proved = refined(repaired.core, start, tol, rounds)
        largest = float(max(values.max(), -values.min()))
        bound = widened(proved.bound, largest)
    found = Optimum(
        repaired.lift_values(values), repaired.lift_pairs(proved.optimal), bound, repaired
    )
    useless = not bound <= max(tol, 1e-4 * largest) or largest == math.inf
    if useless or _could_be_sharper(repaired.core, values, proved, tol, largest):
        allowance = Allowance(_NEEDED_FRACTIONS if useless else _SPARE_FRACTIONS)
        try:
            allowance.spend(10 * core.work)
            guess = None if useless else found.values
            return in_floats(_in_fractions(task.exactly().core, Rounds(), allowance, guess, None))
        except (TooCostly, NoAnswer):
            if largest == math.inf or largest != largest:
                raise too_large() from None
            if useless:
                cause = "float64 is too coarse to prove an answer to this problem"
                raise NoAnswer(f"{cause}; try --exact, or a discount just below 1") from None
    return found


def too_large() -> NoAnswer:
    return NoAnswer("the values are beyond the range of float64; scale the amounts, or use --exact")


def in_floats(exact: Optimum) -> Optimum:
    try:
        values = exact.values.astype(float)
    except OverflowError:
        raise too_large() from None
    bound = widened(0, float(np.abs(values[finite(values)]).max(initial=0)))
    return Optimum(values, exact.optimal, bound, exact.repair)


def _in_fractions(
    core: Core, rounds: Rounds, allowance: Allowance, guess: Numbers | None, starter: Starter | None
) -> Optimum:
    repaired = repair(core)
    start = starter(repaired.core.in_floats()) if starter else None
    if guess is not None:
        start = repaired.lower_values(numbers(np.where(finite(guess), guess, 0), True))
    start = None if start is None else numbers(start, True)
    values = direct.solve(repaired.core, start, rounds, allowance)
    proved = proof.prove(repaired.core, values, None, longest_run)
    optimal = repaired.lift_pairs(proved.optimal)
    return Optimum(repaired.lift_values(values), optimal, Fraction(0), repaired)


def _could_be_sharper(
    core: Core, values: Numbers, proved: Proof, tol: float, largest: float
) -> bool:
    """Whether floats missed the tolerance, or large amounts may have cancelled into small values."""
    if 10 * core.work > _SPARE_FRACTIONS:
        return False
    if widened(proved.bound, largest) > max(tol, 1.5e-15 * largest):
        return True
    amounts = np.concatenate([core.reward, core.fixed])
    cancels = amounts.min() < 0 < amounts.max() or (np.abs(core.reward) < core.size / 2).any()
    sizes = proved.scale[proved.scale > 0]
    if direct.suits(core) and proved.optimal.sum() > (~core.is_terminal).sum():
        # A tie that is false by less than floats can show matters where a value is as small.
        sizes = np.abs(values[~core.is_terminal])
    smallest = sizes.min(initial=math.inf)
    return bool(cancels and proved.bound > RELATIVE_TO_TOL * tol * smallest)
