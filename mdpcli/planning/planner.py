"""Choosing the information space for a request, and reading the answer from it."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from mdpcli.errors import InputError, NoAnswer
from mdpcli.model.arrays import Indices
from mdpcli.model.model import Model
from mdpcli.model.strategy import IN_TARGETS, NO_CLAIM, STOP, Strategy
from mdpcli.planning import beliefs, choosing, execution, sets
from mdpcli.planning.choosing import Choice
from mdpcli.planning.pomdp import Pomdp, Root, roots
from mdpcli.planning.request import Planned, Request, TooManyInformationStates
from mdpcli.planning.space import Space

_SEARCHED_WHOLE = 200_000
_WORTH_TRYING_EXACTLY = 3000
_FOR_COMPARISON = 50_000
_WORK_FOR_COMPARISON = 200_000_000


def plan(model: Model, request: Request) -> Planned:
    starts = roots(model, request.observe_first)
    if request.memory is not None or request.resolution is not None:
        return _approximately(model, request, starts)
    if request.goal == "reward":
        return (
            _for_worst_total(model, request, starts)
            if request.sets
            else _for_reward(model, request, starts)
        )
    if request.sets:
        return _for_sure(model, request, starts)
    assert model.horizon is not None
    space = _belief_space(model, request, starts)
    choice = choosing.best_chance(space, model.horizon)
    assert choice.steps is not None
    chance = min(space.at_start(choice.values, False), 1.0)
    if not chance:
        raise NoAnswer(f"no plan exists: the goal cannot be met within {model.horizon} steps")
    figures = {"success_probability": chance, "expected_steps": space.at_start(choice.steps, False)}
    return _read_off(space, choice, request, "exact beliefs", figures, counts_steps=True)


def _belief_space(model: Model, request: Request, starts: list[Root]) -> Space:
    updater = beliefs.Updater(Pomdp.of(model, model.discount or 0))
    return beliefs.belief_space(model, updater, starts, request, beliefs.Exactly())


def _read_off(
    space: Space,
    choice: Choice,
    request: Request,
    method: str,
    figures: dict[str, float],
    counts_steps: bool,
) -> Planned:
    strategy, behind = space.strategy(choice.decide, counts_steps)
    if request.goal != "reward":
        strategy = replace(strategy, claim=_claims(space, behind, request), targets=request.targets)
    depths = space.depths(space.problem.horizon) if request.counts_classes else []

    def knowledge(node: int) -> object:
        return None if behind[node] < 0 else space.knowledge(behind[node])

    return Planned(strategy, method, len(space), figures, knowledge, depths, choice.first_actions)


def _claims(space: Space, behind: Indices, request: Request) -> Indices:
    """What each node says of the true state as it stops."""
    claims = np.full(len(behind), NO_CLAIM)
    for node in np.flatnonzero(space.is_end[behind] & (behind >= 0)):
        known = space.knowledge(behind[node])
        likeliest = (
            known[0] if isinstance(known, np.ndarray) else known.states[known.probability.argmax()]
        )
        claims[node] = IN_TARGETS if request.goal == "reach" else likeliest
    return claims


def _for_sure(model: Model, request: Request, starts: list[Root]) -> Planned:
    """A large search stops once it holds a strategy that is no longer than its depth."""
    goal = sets.INSIDE if request.goal == "reach" else sets.SINGLE
    search = sets.SetSearch(model, starts, goal, request.targets, request.limit)
    levels, check_at = search.deepen(), _SEARCHED_WHOLE
    while True:
        is_last = search.depth == model.horizon or next(levels, True) is True
        if not (is_last or (search.found_goal and len(search) >= check_at)):
            continue
        steps = math.inf
        if search.found_goal:
            space = search.space()
            choice = choosing.fewest_steps(space)
            steps = 0 - space.at_start(choice.values, True)
        if (
            steps <= (model.horizon or math.inf)
            and steps < math.inf
            and (is_last or steps <= search.depth + 1)
        ):
            return _read_off(
                space, choice, request, "sets of states", {"worst_case_steps": round(steps)}, False
            )
        if is_last:
            within = f" within {model.horizon} steps" if model.horizon else ""
            raise NoAnswer(
                f"no plan exists: nothing guarantees the goal{within} ({len(search):,} sets were searched)"
            )
        check_at = 3 * len(search)


def _with_bounds(
    space: Space, choice: Choice, value: float, request: Request, method: str
) -> Planned:
    if value == -math.inf:
        raise NoAnswer(
            "no plan exists: every strategy risks having no action that it can take, or an endless loss"
        )
    finite = choice.values[np.isfinite(choice.values)]
    doubt = choice.error + 1e-10 * float(np.abs(finite).max(initial=0))
    figures = {"value": value, "lower_bound": value - doubt, "upper_bound": value + doubt}
    return _read_off(space, choice, request, method, figures, space.problem.horizon is not None)


def _for_worst_total(model: Model, request: Request, starts: list[Root]) -> Planned:
    from mdpcli.planning.worst_totals import worst_total_space

    space, in_hand = worst_total_space(model, Pomdp.of(model, model.gamma), starts, request.limit)
    choice = choosing.best_total(space, request.tol, worst=True)
    value = float((choice.values[list(space.root_nodes)] + in_hand).min())
    return _with_bounds(space, choice, value, request, "sets of states, with their worst totals")


def _for_reward(
    model: Model, request: Request, starts: list[Root], most_work: float = math.inf
) -> Planned:
    from mdpcli.planning.anytime import search_points

    model.require_discount()
    # Without a horizon the beliefs seldom run out, so only a small space is worth a try.
    tried = (
        request
        if model.horizon or request.counts_classes
        else replace(request, limit=min(_WORTH_TRYING_EXACTLY, 300_000 // model.n_states + 1))
    )
    try:
        space = _belief_space(model, tried, starts)
    except TooManyInformationStates:
        return search_points(model, request, starts, most_work)
    choice = choosing.best_total(space, request.tol, worst=False)
    value = space.at_start(choice.values, False) + float(model.start @ model.terminal_value)
    return _with_bounds(space, choice, value, request, "exact beliefs")


def _approximately(model: Model, request: Request, starts: list[Root]) -> Planned:
    """Plan in a simpler space, then find what that strategy really gets."""
    pomdp = Pomdp.of(model, model.discount or 0)
    updater = beliefs.Updater(pomdp)
    classes = (
        beliefs.Rounded(request.resolution or 1)
        if request.memory is None
        else beliefs.Recent(request.memory, updater, model)
    )
    space = beliefs.belief_space(model, updater, starts, request, classes)
    if request.goal == "reward":
        choice = choosing.best_total(space, request.tol, worst=False)
    else:
        choice = (
            choosing.fewest_steps(space)
            if request.sets
            else choosing.best_chance(space, model.horizon or 1)
        )
    counts_steps = model.horizon is not None and request.memory is None
    if not counts_steps:
        decide = choice.decide
        choice = choice._replace(decide=lambda node, _: decide(node, 0))
    planned = _read_off(space, choice, request, classes.name, {}, counts_steps)
    figures = _real_figures(model, pomdp, planned.strategy, request)
    exact = replace(
        request,
        memory=None,
        resolution=None,
        limit=_FOR_COMPARISON,
        counts_classes=False,
        time_limit=math.inf,
    )
    with suppress(NoAnswer, InputError):
        bayes_reward = request.goal == "reward" and not request.sets
        best = (
            _for_reward(model, exact, starts, _WORK_FOR_COMPARISON)
            if bayes_reward
            else plan(model, exact)
        ).figures
        if request.goal == "reward":
            figures |= {
                "upper_bound": best["upper_bound"],
                "loses": max(best["upper_bound"] - figures["value"], 0),
            }
        elif request.sets:
            figures["loses"] = figures["worst_case_steps"] - best["worst_case_steps"]
        else:
            figures["exact_success_probability"] = best["success_probability"]
            figures["loses"] = max(best["success_probability"] - figures["success_probability"], 0)
    return replace(planned, figures=figures)


def _real_figures(
    model: Model, pomdp: Pomdp, strategy: Strategy, request: Request
) -> dict[str, float]:
    run = execution.execute(model, pomdp, strategy)
    stops_early = (strategy.action[run.node] == STOP) & ~model.is_terminal[run.state]
    if request.goal == "reward":
        if stops_early.any() and (model.horizon is None or request.memory is not None):
            raise NoAnswer(
                "no plan exists in this smaller space: it may be left with no action that it can take"
            )
        value = execution.total(run, request.sets)
        return {"value": value, "lower_bound": value - 1e-8 - 1e-12 * abs(value)}
    if not request.sets:
        return {
            "success_probability": execution.success(run, strategy),
            "expected_steps": execution.steps(run, False),
        }
    steps = execution.steps(run._replace(chain=replace(run.chain, horizon=None)), True)
    wrong = run.chain.is_terminal & ~strategy.is_right(run.node, run.state)
    if wrong.any() or not steps < (model.horizon or math.inf) + 0.5:
        raise NoAnswer(
            f"no plan was found that guarantees the goal from the last {request.memory} of the steps"
        )
    return {"worst_case_steps": round(steps)}
