"""Large models: the method that suits the graph, and then policy iteration for what is left."""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from mdpcli.model.arrays import Numbers
from mdpcli.solving import goals, in_place
from mdpcli.solving.advantages import Ceilings
from mdpcli.solving.chain import follow
from mdpcli.solving.core import Core
from mdpcli.solving.in_place import Route
from mdpcli.solving.links import (
    Links,
    acyclic_order,
    banded_order,
    is_far_across,
    is_narrow,
    is_scattered,
)
from mdpcli.solving.policy_search import PolicySearch
from mdpcli.solving.rounds import Rounds

_PATIENCE, _LONGEST_IDLE = 4, 100
_WORTH_RENUMBERING = 10_000  # states
_OUTGROWS_CACHE = 1_000_000  # transitions
_TYPICAL_PASSES = 80


class Approximation(NamedTuple):
    values: Numbers
    ceilings: Ceilings | None = None
    route: Route | None = None  # worth following again with other rewards


class Aim(NamedTuple):
    residual: float
    relative: float = 1.0  # the same as a share of a state's value, for the methods that can use it
    largest: float = math.inf  # values past this are of no use, so the search may give up


def approximate(
    core: Core, start: Numbers | None, aim: Aim, rounds: Rounds, route: Route | None = None
) -> Approximation:
    """Values whose Bellman residual is about that of `aim`, or as small as floats allow."""
    follow.expect(_TYPICAL_PASSES * core.work)
    links = Links.of(core)
    order = acyclic_order(links)
    if order is not None:
        rounds.begin("one backward pass")
        values = core.fixed.copy()
        in_place.one_pass(core, order, values)
        return Approximation(values)
    planned = goals.plan(core, links) if start is None else None
    values, route, edges = planned or ((core.fixed if start is None else start).copy(), route, None)
    if route:
        in_place.slide_window(core, route, values, aim.residual / 4, aim.relative)
    search = PolicySearch(core, values, edges, after_window=bool(route))
    if start is None and core.leak and not route:
        # The first policy is already greedy, or nearly, so it needs no improving.
        residual = search.sweep()
        search.sweeps_reach(residual, max(aim.residual, residual / 10))
    renumber_at = cache(lambda: _when_to_renumber(links) if start is None else math.inf)
    if _converges(search, aim, rounds, renumber_at):
        return Approximation(search.values, search.ceilings, route)
    order = banded_order(links)
    values = search.values[order]
    del search
    local, position = core.reordered(order)
    return Approximation(approximate(local, values, aim, rounds).values[position])


class _Patience:
    """Tells when rounding, and not the model, is what keeps the policy moving."""

    def __init__(self) -> None:
        self.taken = self._stalls = self._last_progress = 0
        self._least, self._highest = math.inf, -math.inf

    def runs_out(self, residual: float, at_rest: bool, values: Numbers) -> bool:
        self.taken += 1
        falls = residual < self._least / 2
        self._least = min(self._least, residual)
        self._stalls += at_rest and not falls
        # A policy may creep along a line with no fall in the residual, but then its values rise.
        total = float(values.sum()) if not falls and self.taken > _PATIENCE else -math.inf
        if falls or total > self._highest:
            self._last_progress, self._highest = self.taken, max(total, self._highest)
        idle = self.taken - self._last_progress
        return self._stalls > _PATIENCE + self.taken // 2 or idle > _LONGEST_IDLE


def _converges(
    search: PolicySearch, aim: Aim, rounds: Rounds, renumber_at: Callable[[], float]
) -> bool:
    """Improve and evaluate in turn. False if the states should be renumbered first."""
    core, patience = search.core, _Patience()
    # Undiscounted, an error above a step's cost makes dawdling look good.
    least_cost = (
        math.inf if core.leak else -core.reward.max(initial=-math.inf, where=core.reward < 0)
    )
    while True:
        residual, switches = search.improve()
        rounds.begin(search.method, f"residual {residual:.1e}")
        floor = 16 * core.unit * search.largest
        goal = max(aim.residual, floor)
        if (
            not goal < residual < math.inf
            or search.largest > aim.largest
            or patience.runs_out(residual, not switches or residual < 1000 * floor, search.values)
        ):
            search.finish()
            return True
        # Evaluating further than the next improvement will undo is wasted.
        share = switches / core.n_states
        depth = min(math.sqrt(share) if search.evaluator else share, 0.1, 0.8**patience.taken)
        enough = max(goal, min(depth * residual, least_cost / 4))
        if not search.sweeps_reach(residual, enough):
            if patience.taken >= renumber_at():
                return False
            search.evaluate(residual, max(enough / 2, floor), goal)


def _when_to_renumber(links: Links) -> float:
    """After how many slow iterations it pays to go on in a copy that has neighbours side by side."""
    if len(links.begin) < _WORTH_RENUMBERING or not is_scattered(links) or not is_far_across(links):
        return math.inf
    if not is_narrow(links):
        return 0
    # Lines are searched in order anyway, so they gain only in the cache, and are often soon done.
    return 4 if len(links.target) > _OUTGROWS_CACHE else math.inf
