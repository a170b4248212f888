"""Large models: policy iteration that evaluates only as far, and by such means, as pays."""

import math
from typing import Any

import numpy as np

from mdpcli.model.arrays import INDEX, Indices, Numbers
from mdpcli.solving import goals, graph, in_place, sweeps
from mdpcli.solving.core import Core
from mdpcli.solving.krylov import LinearSolver
from mdpcli.solving.proof import Ceilings
from mdpcli.solving.rounds import Rounds

_SLOW_RATE = 0.75
_FEW = 0.02
_PATIENCE = 4


class _Search:
    """The values and policy so far, and what has been learnt of how they converge."""

    def __init__(self, core: Core, values: Numbers, edges: graph.Arrivals | None) -> None:
        self.core, self.values, self._edges = core, values, edges
        self._spare, self._backed_up = np.empty(core.n_states), np.zeros(core.n_states)
        self.choice, self._chain = np.empty(core.n_states, np.int64), sweeps.Chain.empty(core)
        choose = sweeps.choose_greedily.sized(core.n_pairs)
        core.over_states(lambda a, b: choose(core, self.choice, self._chain, a, b), core.n_pairs)
        # With no terminal state, adding a constant to all values only shifts the residual.
        self._centred = bool(core.leak) and not core.is_terminal.any()
        self._ending: Indices | None = None
        # At values of 0 each Q is its reward; `drift` bounds how far any has risen since.
        self.ceilings = Ceilings(core.reward.copy(), 0.0, 0.0)
        self._sweeps_pay, self._spreading_pays = bool(core.leak), True
        self.solver = LinearSolver(core)
        self._batch = sweeps.BATCH + int(np.diff(core.first_pair).max()), 2
        self._shift = 0.0
        self.largest = 0.0

    def note_movement(self) -> None:
        np.subtract(self.values, self._backed_up, out=self._backed_up)
        rise = float(self._backed_up.max())
        self._backed_up[:] = self.values
        self.largest = float(max(self.values.max(), -self.values.min()))
        q, drift, peak = self.ceilings
        self.ceilings = Ceilings(q, drift + self.core.gamma * rise, peak + self.largest)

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
        core = self.core
        self.note_movement()
        run = sweeps.improve.sized(core.work)
        state = core, self._chain, self.values, self._spare, self.choice, self.ceilings
        parts = core.over_states(lambda a, b: run(*state, np.empty(self._batch, INDEX), a, b))
        return self._advance(parts), sum(part[2] for part in parts)

    def evaluate(self, residual: float, goal: float, final_goal: float) -> str:
        """Bring the policy's residual down to `goal`, and name the means."""
        if self._spreading_pays and not self._sweeps_pay and self._spread(final_goal):
            return "local updates"
        if self._sweeps_pay and self._sweep(residual, goal):
            return "modified policy iteration"
        if not self.core.leak:
            self._keep_ending()
        self._shift = 0.0
        # A near-exact evaluation costs little more, and may leave only local work.
        self.solver.correct(self.choice, self.values, min(goal / residual, 0.1))
        return "sparse factorisation" if self.solver.factorises else "Krylov evaluation"

    def _sweep(self, residual: float, goal: float) -> bool:
        core = self.core
        work = core.work * core.n_states / max(core.n_pairs, 1)
        run = sweeps.follow.sized(work)
        history = [residual]
        while history[-1] > goal:
            parts = core.over_states(
                lambda a, b: run(self._chain, core.gamma, self.values, self._spare, a, b), work
            )
            history.append(self._advance(parts))
            if len(history) > 4 and not history[-1] < _SLOW_RATE**3 * history[-4]:
                self._sweeps_pay = False
                return False
        return True

    def _spread(self, goal: float) -> bool:
        unsettled = np.abs(self.values - self._spare) > goal / 2
        if unsettled.sum() > _FEW * self.core.n_states:
            return False
        self._edges = self._edges or graph.arrivals(self.core, by_pair=False)
        self.values, self._spare, self._shift = self._spare, self.values, 0.0
        self._spreading_pays = in_place.spread(
            self.core, self._edges, self.values, unsettled, goal / 4
        )
        return True

    def _keep_ending(self) -> None:
        """At discount 1 only a policy that ends has equations that can be solved."""
        trapped = graph.never_ending(self.core, self.choice)
        if trapped.any():
            ending = graph.ending_choice(self.core) if self._ending is None else self._ending
            self.choice[trapped] = ending[trapped]
        self._ending = self.choice.copy()

    def distrust_sweeps(self) -> None:
        self._sweeps_pay = False


def approximate(
    core: Core, start: Numbers | None, goal: float, relative: float, rounds: Rounds
) -> tuple[Numbers, Ceilings | None]:
    """Values whose Bellman residual is about `goal`, or as small as floats allow.

    `relative` is the same goal as a share of a state's own value, for the methods that can use one.
    """
    order = graph.acyclic_order(core)
    if order is not None:
        rounds.begin("one backward pass")
        values = core.fixed.copy()
        in_place.one_pass(core, order, values)
        return values, None
    outwards = goals.solve_outwards(core, goal, relative) if start is None else None
    search = _Search(core, *(outwards or ((core.fixed if start is None else start).copy(), None)))
    method = "modified policy iteration"
    if outwards:
        method = "sweeps outwards from the goal"
        search.distrust_sweeps()

    best, stalls, taken = math.inf, 0, 0
    while True:
        residual, switches = search.improve()
        rounds.begin(method, f"residual {residual:.1e}")
        floor = 16 * core.unit * search.largest
        stuck = not residual < best / 2 and (not switches or residual < 1000 * floor)
        best, stalls, taken = min(best, residual), stalls + stuck, taken + 1
        if not max(goal, floor) < residual < math.inf or stalls > _PATIENCE + taken // 2:
            break
        if taken == 4 and start is None and search.solver.order is not None and _is_scattered(core):
            return _renumbered(
                core, search.solver.order, search.values, goal, relative, rounds
            ), None
        # Evaluating further than the next improvement will undo is wasted.
        share = switches / core.n_states if taken > 1 else 1.0
        depth = min(math.sqrt(share) if search.solver.order is not None else share, 0.1, 0.8**taken)
        method = search.evaluate(residual, max(goal / 2, floor, depth * residual), max(goal, floor))
    search.centre()
    search.note_movement()
    return search.values, search.ceilings


def _is_scattered(core: Core) -> bool:
    """Whether the model outgrows the cache, and a state's successors are numbered far from it."""
    if core.n_states < 20_000:
        return False
    states = np.arange(0, core.n_states, core.n_states // 500)
    last = core.first_outcome[core.first_pair[states + 1]].astype(np.int64) - 1
    return bool(np.median(np.abs(core.next_state[last] - states)) > core.n_states / 8)


def _renumbered(
    core: Core, order: Indices, values: Numbers, goal: float, relative: float, rounds: Rounds
) -> Numbers:
    """Go on in a copy that has neighbours side by side."""
    position = np.argsort(order)
    local, _ = core.merging(position, np.ones(core.n_pairs, dtype=bool))
    return approximate(local, values[order], goal, relative, rounds)[0][position]
