"""The optimum with its proof: floats first, then refinement, then fractions, as far as is needed."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from mdpcli.errors import InputError, NoAnswer
from mdpcli.model.arrays import EPSILON, Mask, Numbers, finite, numbers
from mdpcli.solving import direct, proof
from mdpcli.solving.advantages import shaped
from mdpcli.solving.certainty import certainty
from mdpcli.solving.core import Core
from mdpcli.solving.cycles import NeedsFractions
from mdpcli.solving.elimination import Allowance, TooCostly
from mdpcli.solving.in_place import Route
from mdpcli.solving.iterative import Aim, Approximation, approximate
from mdpcli.solving.proof import Proof
from mdpcli.solving.repair import Repair, has_doubtful_signs, repair
from mdpcli.solving.rounds import Rounds

RELATIVE_TO_TOL = 100
"""A value far below 1 is also wanted to within this many times `tol` of its own size."""

_GUESSED_STEPS = 1000
_DAWDLING, _MOST_STEPS = 1e7, 1e15  # past the first, try a bracket; floats cannot count the second
_HOPELESS = 1e-2
_WORTH_POLISHING = 100_000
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
        values, proved = _refined(repaired.core, start, tol, rounds)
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


def widened(bound: float, largest: float) -> float:
    """Allow for the bound's own rounding, and for that of reading and printing values."""
    return float(bound * (1 + 1e-9) + 4 * EPSILON * largest + (5e-324 if largest else 0))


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
    proved = proof.prove(repaired.core, values, None, _longest_run)
    optimal = repaired.lift_pairs(proved.optimal)
    return Optimum(repaired.lift_values(values), optimal, Fraction(0), repaired)


def _is_close_enough(bound: float, tol: float, largest: float) -> bool:
    return widened(bound, largest) <= tol or bound <= 2 * EPSILON * largest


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


def _approximate(
    core: Core, start: Numbers | None, aim: Aim, rounds: Rounds, route: Route | None = None
) -> Approximation:
    if direct.suits(core):
        return Approximation(direct.solve(core, start, rounds, Allowance()))
    return approximate(core, start, aim, rounds, route)


def _longest_run(steps: Core, residual: float, most: float = _MOST_STEPS) -> Numbers:
    return _approximate(steps, None, Aim(residual, largest=most), Rounds()).values


def _refined(
    core: Core, start: Numbers | None, tol: float, rounds: Rounds, is_rest: bool = False
) -> tuple[Numbers, Proof]:
    # A quarter, since the bound also covers the actions that are listed as tied.
    goal = tol * (core.leak or 1 / _GUESSED_STEPS) / 4
    relative = min(RELATIVE_TO_TOL * goal, 1e-7)
    values, ceilings, route = _approximate(core, start, Aim(goal, relative), rounds)
    proved = proof.prove(core, values, ceilings, partial(_longest_run, most=_DAWDLING))
    del ceilings
    dawdles = not (core.leak or direct.suits(core) or proved.bound < _HOPELESS * proved.scale.max())
    if dawdles and proved.bound > tol:
        found = None if is_rest else _past_certainty(core, tol, rounds)
        if found := found or _bracketed(core, route, tol, rounds):
            return found
    if not direct.suits(core) and proved.relative_residual > 16 * relative:
        values, proved = _small_values_again(core, values, proved, relative, rounds)
    return _corrected(core, values, proved, route, tol, rounds)


def _past_certainty(core: Core, tol: float, rounds: Rounds) -> tuple[Numbers, Proof] | None:
    """Fix the values that the graph alone gives, and solve for the rest."""
    sure = certainty(core)
    if sure is None or sure.error > max(tol / 2, 1e-13 * abs(sure.prize)):
        return None
    winners = core.any_pair(sure.pairs)
    kept = ~winners[core.pair_state]
    rest = core.keeping(kept).but(fixed=np.where(winners, sure.prize, core.fixed))
    values, proved = _refined(rest, None, tol / 2, rounds, is_rest=True)
    optimal = sure.pairs.copy()
    optimal[kept] = proved.optimal
    return values, proved._replace(optimal=optimal, bound=proved.bound + sure.error)


def _bracketed(
    core: Core, route: Route | None, tol: float, rounds: Rounds
) -> tuple[Numbers, Proof] | None:
    from mdpcli.solving.bracket import bracket

    def solve(tolled: Core, start: Numbers | None, goal: float) -> Numbers:
        return _approximate(tolled, start, Aim(goal), rounds, route).values

    return bracket(core, tol, solve)


def _corrected(
    core: Core, values: Numbers, proved: Proof, route: Route | None, tol: float, rounds: Rounds
) -> tuple[Numbers, Proof]:
    for _ in range(3):
        largest = float(max(values.max(), -values.min()))
        polish = proved.close_calls and core.work <= _WORTH_POLISHING
        if not largest < math.inf or (_is_close_enough(proved.bound, tol, largest) and not polish):
            break
        # The correction is itself the optimum of a model, and being small it keeps its digits.
        lacking = shaped(core, values)
        shrink = 1e-7 if polish or proved.bound == math.inf else tol / proved.bound / 8
        goal = proved.residual * max(min(shrink, 0.1), 1e-9)
        correction = _approximate(
            lacking, lacking.fixed, Aim(goal, largest=4 * largest or math.inf), rounds, route
        ).values
        wanted = max(tol - 4 * EPSILON * largest, 2 * EPSILON * largest)
        better = proof.prove(lacking, correction, None, _longest_run, proved.height, wanted)
        if not (better.bound < proved.bound or proved.bound == math.inf):
            break
        gained = better.bound < proved.bound / 4 or better.bound == math.inf
        values, proved = values + correction, better._replace(scale=proved.scale)
        if not gained or (polish and proved.bound <= tol):
            break
    return values, proved


def _small_values_again(
    core: Core, values: Numbers, proved: Proof, relative: float, rounds: Rounds
) -> tuple[Numbers, Proof]:
    """Solve again the states whose values drown in the error of the others, scale by scale."""
    small = ~core.is_terminal
    residual = proved.residual
    while proved.relative_residual > 16 * relative and 0 < residual < math.inf:
        scale = np.maximum(proved.scale, np.abs(values))
        small &= scale * relative < residual
        if not small.any():
            break
        part = core.keeping(small[core.pair_state]).but(fixed=np.where(small, 0, values))
        residual = min(float(scale[small].max()) * min(relative, 1e-12), residual / 100)
        values = approximate(part, None, Aim(residual, relative), rounds).values
        proved = proof.prove(core, values, None, _longest_run)
    return values, proved
