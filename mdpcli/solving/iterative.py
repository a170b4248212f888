"""Large models: policy iteration that evaluates only as far, and by such means, as pays."""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from mdpcli import jit
from mdpcli.model.arrays import Indices, Numbers
from mdpcli.solving import goals, graph, improvement, in_place
from mdpcli.solving.chain import Chain, follow
from mdpcli.solving.core import Core
from mdpcli.solving.evaluation import Evaluator
from mdpcli.solving.links import (
    Links,
    acyclic_order,
    banded_order,
    is_far_across,
    is_narrow,
    is_scattered,
)
from mdpcli.solving.proof import Ceilings
from mdpcli.solving.rounds import Rounds

# What an evaluation by other means costs in sweeps, to set up and for each digit.
_NARROW_COST, _WIDE_COST = (25, 4), (35, 25)
_FEW = 0.02
_PATIENCE = 4
_OUTGROWS_CACHE = 10_000


class _Search:
    """The values and policy so far, and what has been learnt of how they converge."""

    def __init__(self, core: Core, values: Numbers, edges: graph.Arrivals | None) -> None:
        self.core, self.values, self._edges = core, values, edges
        self._spare, self._noted = np.empty(core.n_states), np.zeros(core.n_states)
        self._chain = Chain.of(core)
        # With no terminal state, adding a constant to all values only shifts the residual.
        self._centred = bool(core.leak) and not core.is_terminal.any()
        self._ending: Indices | None = None
        # At values of 0 each Q is its reward; `drift` bounds how far any has risen since.
        self.ceilings = Ceilings(core.reward.copy(), 0.0, 0.0, self._chain.pair)
        self._rate = 0.0 if core.leak else 1.0  # at which sweeps were last seen to converge
        # Local updates need the reversed graph, which many actions make dearer than they save.
        self._spreading_pays = edges is not None or core.n_pairs <= 12 * core.n_states
        self.evaluator: Evaluator | None = None
        self._follow = follow.sized(core.policy_work)
        self._sweep_ranges = core.ranges(core.policy_work * 0.6)
        most_actions = int(np.diff(core.first_pair).max())
        self._improvers = [
            (improvement.Rivals.empty(most_actions), *span)
            for span in core.ranges(core.policy_work + 2 * core.n_pairs + core.work // 8)
        ]
        self._shift, self._just_improved = 0.0, False
        self.largest = 0.0

    def note_movement(self) -> None:
        note = improvement.note_movement.sized(self.core.n_states)
        rise, self.largest = note(self.values, self._noted)
        q, drift, peak, choice = self.ceilings
        self.ceilings = Ceilings(q, drift + self.core.gamma * rise, peak + self.largest, choice)

    def _advance(self, parts: list[Any]) -> float:
        """Take up a sweep's values, and return the residual of those that it started from."""
        low, high = min(part[0] for part in parts), max(part[1] for part in parts)
        self.values, self._spare = self._spare, self.values
        if not self._centred:
            return float(max(high, -low))
        self._shift = (high + low) / 2 * self.core.gamma / self.core.leak
        return float(high - low) / 2

    def centre(self) -> None:
        """Add what the endless sweeps still to come would add to all states alike."""
        if self._shift:
            self.values += self._shift
            self._shift = 0.0

    def improve(self) -> tuple[float, int]:
        self.note_movement()
        self._just_improved = True
        run = improvement.improve.sized(self.core.work)
        state = self.core, self._chain, self.values, self._spare, self.ceilings
        parts = jit.in_threads(lambda share: run(*state, *share), self._improvers)
        return self._advance(parts), sum(part[2] for part in parts)

    def sweep(self) -> float:
        self._just_improved = False
        state = self._chain, self.core.gamma, self.values, self._spare
        parts = jit.in_threads(lambda span: self._follow(*state, *span), self._sweep_ranges)
        return self._advance(parts)

    def sweeps_reach(self, residual: float, goal: float) -> bool:
        """Evaluate by sweeps, for as long as they promise to be the quickest way."""
        history, goal = [residual], max(goal, math.ulp(0))
        while history[-1] > goal and self._sweeps_pay(math.log10(history[-1] / goal)):
            history.append(self.sweep())
            if len(history) > 4:
                self._rate = min((history[-1] / history[-4]) ** (1 / 3), 1)
        return history[-1] <= goal

    def _sweeps_pay(self, digits: float) -> bool:
        if self._rate < 0.7:
            return True
        self.evaluator = self.evaluator or Evaluator(self.core, self._chain)
        setting_up, each_digit = _NARROW_COST if self.evaluator.is_narrow else _WIDE_COST
        return digits < -math.log10(self._rate) * (setting_up + each_digit * digits)

    def evaluate(self, residual: float, goal: float, final_goal: float) -> str:
        """Bring the policy's residual down to `goal` where sweeps do not, and name the means."""
        if self._spreading_pays and self._just_improved and self._spread(final_goal):
            return "local updates"
        if not self.core.leak:
            self._keep_ending()
        self.evaluator = self.evaluator or Evaluator(self.core, self._chain)
        self.evaluator.correct(self._chain, self.values, min(goal / residual, 0.1))
        if self.sweep() > max(residual, 100 * final_goal):
            self.evaluator.distrust()
        return self.evaluator.method

    def _spread(self, goal: float) -> bool:
        unsettled = np.abs(self.values - self._spare) > goal / 2
        if np.count_nonzero(unsettled) > _FEW * self.core.n_states:
            return False
        self._edges = self._edges or graph.arrivals(self.core, by_pair=False)
        self.values, self._spare, self._shift = self._spare, self.values, 0.0
        self._spreading_pays = in_place.spread(
            self.core, self._edges, self.values, unsettled, goal / 4
        )
        return True

    def _keep_ending(self) -> None:
        """At discount 1 only a policy that ends has equations that can be solved."""
        choice = self._chain.pair
        trapped = graph.never_ending(self.core, choice)
        if trapped.any():
            ending = graph.ending_choice(self.core) if self._ending is None else self._ending
            self._chain = Chain.of(self.core, np.where(trapped, ending, choice))
        self._ending = self._chain.pair.copy()

    def distrust_sweeps(self) -> None:
        self._rate = 1.0


class Approximation(NamedTuple):
    values: Numbers
    ceilings: Ceilings | None = None
    route: in_place.Route | None = None  # worth following again with other rewards


def approximate(
    core: Core,
    start: Numbers | None,
    goal: float,
    relative: float,
    rounds: Rounds,
    route: in_place.Route | None = None,
) -> Approximation:
    """Values whose Bellman residual is about `goal`, or as small as floats allow.

    `relative` is the same goal as a share of a state's own value, for the methods that can use one.
    """
    follow.expect(30 * core.work)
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
        in_place.slide_window(core, route, values, goal / 4, relative)
    search, method = _Search(core, values, edges), "modified policy iteration"
    if route:
        method = "sweeps outwards from the goal"
        search.distrust_sweeps()
    elif start is None and core.leak:
        # The first policy is already greedy, or nearly, so it needs no improving.
        residual = search.sweep()
        search.sweeps_reach(residual, max(goal, residual / 10))
    renumber_at = cache(lambda: _when_to_renumber(links) if start is None else math.inf)

    best, stalls, taken = math.inf, 0, 0
    while True:
        residual, switches = search.improve()
        rounds.begin(method, f"residual {residual:.1e}")
        floor = 16 * core.unit * search.largest
        stuck = not residual < best / 2 and (not switches or residual < 1000 * floor)
        best, stalls, taken = min(best, residual), stalls + stuck, taken + 1
        if not max(goal, floor) < residual < math.inf or stalls > _PATIENCE + taken // 2:
            break
        # Evaluating further than the next improvement will undo is wasted.
        share = switches / core.n_states
        depth = min(math.sqrt(share) if search.evaluator else share, 0.1, 0.8**taken)
        aim = max(goal, floor, depth * residual)
        if search.sweeps_reach(residual, aim):
            method = "modified policy iteration"
        elif taken >= renumber_at():
            local, position = core.reordered(order := banded_order(links))
            values = search.values[order]
            del search
            return Approximation(
                approximate(local, values, goal, relative, rounds).values[position]
            )
        else:
            method = search.evaluate(residual, max(aim / 2, floor), max(goal, floor))
    search.centre()
    search.note_movement()
    return Approximation(search.values, search.ceilings, route)


def _when_to_renumber(links: Links) -> float:
    """After how many slow iterations it pays to go on in a copy that has neighbours side by side."""
    if len(links.begin) < _OUTGROWS_CACHE or not is_scattered(links) or not is_far_across(links):
        return math.inf
    return 4 if is_narrow(links) else 0  # Lines often need no more iterations than that.
