"""Judges of sequences, which are run or scored, since many may be equally good."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from mdpcli.errors import InputError, MdpError
from mdpcli.filtering.dynamics import Dynamics, likelihood
from mdpcli.filtering.filter import Filter
from mdpcli.formats.histories import history_of
from mdpcli.formats.tree import Node
from mdpcli.grading.marks import Judge, Marks
from mdpcli.grading.reading import Actions, Spellings, names_in
from mdpcli.model.arrays import offsets_from
from mdpcli.model.strategy import ANY_OBSERVATION, STOP, Strategy
from mdpcli.planning import execution
from mdpcli.planning.beliefs import meeting_goal
from mdpcli.planning.pomdp import Pomdp
from mdpcli.results.beliefs import Beliefs
from mdpcli.results.plans import Plan

MOST_PLAN_STEPS = 10_000


class PlanJudge(Judge):
    """A sensorless plan. One that works but is longer than it need be gets half marks."""

    def __init__(self, plan: Plan, tolerance: float) -> None:
        if plan.plan is None or plan.repeats_from is not None:
            raise InputError("`plan` can be asked only of a sensorless problem whose plan ends")
        self._plan, self._best, self._tolerance = plan, plan.plan, tolerance
        self._actions, self._known = Actions(plan.model), dict[tuple[int, ...], Marks]()

    def key(self) -> Any:
        return self._best

    def mark(self, answer: Node) -> Marks:
        names = self._actions.listed(answer) if answer != "" else None
        if names is None or None in names or len(names) > max(MOST_PLAN_STEPS, len(self._best)):
            return Marks(1).misshapen("a list of the problem's actions")
        actions = tuple(self._plan.model.actions.index(name) for name in names)
        if actions not in self._known:
            try:
                self._known[actions] = (
                    self._earning(actions)
                    if self._plan.request.goal == "reward"
                    else self._run(actions)
                )
            except MdpError:
                self._known[actions] = Marks(
                    1, remarks=["The plan takes an action that some possible state lacks."]
                )
        return replace(self._known[actions], mistakes=[])

    def _run(self, actions: tuple[int, ...]) -> Marks:
        model, request = self._plan.model, self._plan.request
        run = Filter(model, request.sets, records=False)
        run.feed(history_of((action, -1) for action in actions))
        if not meeting_goal(run.belief.dense(model.n_states)[None, :], request, model)[0]:
            return Marks(1, remarks=["The plan does not meet the goal."])
        if len(actions) > (model.horizon or math.inf):
            return Marks(1, remarks=["The plan is longer than the horizon."])
        if len(actions) > len(self._best):
            return Marks(1, 0.5, remarks=["The plan works, but a shorter one exists."])
        return Marks(1, 1)

    def _earning(self, actions: tuple[int, ...]) -> Marks:
        model, count = self._plan.model, len(actions)
        edges = (
            offsets_from([1] * count + [0]),
            np.full(count, ANY_OBSERVATION),
            np.arange(count) + 1,
        )
        run = execution.execute(
            model, Pomdp.of(model, model.gamma), Strategy(np.array([*actions, STOP]), *edges)
        )
        if (
            count != model.horizon and not model.is_terminal[run.state[run.node == count]].all()
        ) or count > (model.horizon or math.inf):
            return Marks(1, remarks=["The plan should have one action for each step."])
        loss = model.signed(self._plan.value) - execution.total(run, self._plan.request.sets)
        return (
            Marks(1, 1)
            if loss <= self._tolerance
            else Marks(1, remarks=[f"The plan loses {loss:.4g}."])
        )


class PathJudge(Judge):
    """A most likely path. Any other is marked step by step."""

    def __init__(self, beliefs: Beliefs) -> None:
        assert beliefs.path is not None and beliefs.history is not None
        self._model, self._history, self._best = beliefs.model, beliefs.history, beliefs.path
        self._states = Spellings(self._model.states)
        first = Filter(self._model, sets=False, records=False)
        first.feed(self._history.part(0, 1))
        self._first = first.belief.dense(self._model.n_states)
        self._best_score = self._score(self._best)

    def key(self) -> Any:
        return self._best

    def _score(self, names: list[Any]) -> float:
        model, dynamics = self._model, Dynamics.of(self._model)
        states = list(map(model.states.index, names))
        chances = [self._first[state] for state in states[:1]]
        steps = zip(
            states, states[1:], *(column[1:].tolist() for column in self._history), strict=False
        )
        for state, following, action, seen in steps:
            pair = model.find_pair(state, action) if action >= 0 else None
            moves = (
                []
                if pair is None
                else [o for o in model.outcomes(pair) if model.next_state[o] == following]
            )
            chances.append(state == following if pair is None else model.probability[moves].sum())
            if seen >= 0:
                chances.append(
                    likelihood(dynamics, dynamics.table_of_action[action], following, seen)
                )
        return sum(map(math.log, chances)) if all(chances) else -math.inf

    def mark(self, answer: Node) -> Marks:
        names, count = names_in(answer, self._states), len(self._best)
        if not names or len(names) != count:
            return Marks(count).misshapen(f"a list of {count} states")
        if None not in names and self._score(names) >= self._best_score - 1e-9:
            return Marks(count, count)
        wrong = [
            f"step {n}" for n, (a, b) in enumerate(zip(names, self._best, strict=True), 1) if a != b
        ]
        return Marks(count, count - len(wrong), wrong)
