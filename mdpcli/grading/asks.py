"""From what a question asks, a key of its command's JSON, to the judge of the answer."""

import json
from collections.abc import Mapping
from typing import Any

from mdpcli.errors import InputError, quoted, suggestion
from mdpcli.grading.comparing import (
    BeliefJudge,
    NumberJudge,
    SeriesJudge,
    SetJudge,
    TableJudge,
    WordJudge,
)
from mdpcli.grading.marks import Judge
from mdpcli.grading.policies import OptimalPolicyJudge, PolicyJudge
from mdpcli.grading.reading import Actions, Spellings
from mdpcli.grading.setups import Setup

_COUNTERS = {"trace": "iteration", "stages": "steps_left"}
_NEEDS = {"q": ("solve",), "trace": ("solve", "evaluate", "learn"), "path": ("belief",)}


def completed(setup: Setup, ask: str) -> Setup:
    """With the flag that puts `ask` into the JSON."""
    parts = ask.split(".")
    flags = {
        flag: True
        for flag, commands in _NEEDS.items()
        if parts[0] == flag and setup.command in commands
    }
    return setup.with_options(**flags, **({"smooth": True} if "smoothed" in parts else {}))


def judge_for(setup: Setup, ask: str, tolerance: float) -> Judge:
    """`ask` may go deeper with dots, as in `values.cool` or `steps.2.predicted`."""
    result = setup.result
    if ask == "policy" and setup.command == "solve":
        if (
            setup.options.get("iterations") is None
            and not result.model.horizon
            and result.settings["stop"] == "bound"
        ):
            return OptimalPolicyJudge(result, setup.upside_down)
        return PolicyJudge(result.model, result.answer.optimal, setup.upside_down)
    if ask == "policy" and getattr(result, "greedy", None) is not None:
        return PolicyJudge(result.model, result.greedy, setup.upside_down)
    if (ask, setup.command) in (("plan", "plan"), ("path", "belief")):
        from mdpcli.grading.sequences import PathJudge, PlanJudge

        return PlanJudge(result, tolerance) if ask == "plan" else PathJudge(result)
    if ask == "action" and setup.command == "plan" and result.first_actions:
        return WordJudge(result.first_actions, Actions(result.model))
    if setup.command in ("solve", "evaluate") and setup.options.get("iterations") is None:
        tolerance += min(result.error_bound, 1e-8)
    return _Builder(setup, tolerance).at(json.loads(result.render("json")), ask)


class _Builder:
    def __init__(self, setup: Setup, tolerance: float) -> None:
        self._setup, self._model, self._tolerance = setup, setup.result.model, tolerance
        self._states, self._actions = Spellings(self._model.states), Actions(self._model)

    def at(self, document: Any, ask: str) -> Judge:
        kind, depth, rest = "", 0, ask
        while rest:
            if isinstance(document, list):
                document = _numbered(document, kind)
            keys = list(document) if isinstance(document, dict) else []
            key = max(
                (k for k in keys if rest == k or rest.startswith(f"{k}.")), key=len, default=None
            )
            if key is None:
                raise InputError(
                    f"the result has no {quoted(rest)} to ask for{suggestion(rest, keys)}"
                )
            if kind == "policy" and (ties := self._ties(key, ask)):
                return WordJudge(ties, self._actions)
            document, rest = document[key], rest[len(key) + 1 :]
            inside = kind in (
                "values",
                "q",
                "belief",
                "predicted",
                "smoothed",
                "policy",
                "optimal_actions",
            )
            kind, depth = (kind, depth + 1) if inside else (key, 0)
        if document is None:
            raise InputError(f"the result's {quoted(ask)} is null, so there is nothing to ask")
        return self._judge(document, kind, depth)

    def _ties(self, state: str, ask: str) -> list[str]:
        if not ask.startswith("policy."):
            raise InputError(
                "ask for an iteration's policy with `iterations` or `horizon`, so that ties count"
            )
        judge = judge_for(self._setup, "policy", self._tolerance)
        assert isinstance(judge, PolicyJudge)
        model = self._model
        return [
            model.actions[model.pair_action[p]]
            for p in model.pairs(model.states.index(state))
            if judge.best[p]
        ]

    def _judge(self, value: Any, kind: str, depth: int = 0) -> Judge:
        model, upside_down = self._model, self._setup.upside_down
        if kind == "policy":
            self._ties("", "")
        if isinstance(value, list) and kind in (*_COUNTERS, "steps"):
            content = (
                "belief"
                if kind == "steps"
                else "new"
                if self._setup.command == "learn"
                else "values"
            )
            entries = {
                k: entry[content]
                for k, entry in _numbered(value, kind).items()
                if k != "0" and entry.get(content) is not None
            }
            return SeriesJudge(
                {k: self._judge(v, content) for k, v in entries.items()},
                _COUNTERS.get(kind, "step"),
                content,
            )
        if isinstance(value, list):
            if all(isinstance(item, str) for item in value) and kind != "returns":
                return SetJudge(value, self._actions if kind == "optimal_actions" else self._states)
            return TableJudge(
                {key: self._judge(item, "") for key, item in _numbered(value, "").items()}
            )
        if isinstance(value, dict) and kind in ("belief", "predicted", "smoothed", "full_belief"):
            return BeliefJudge(
                {s: p * self._setup.scale for s, p in value.items()},
                model,
                self._tolerance,
                upside_down,
            )
        if isinstance(value, dict):
            parts = {
                key: self._judge(item, kind, depth + 1)
                for key, item in value.items()
                if item is not None
            }
            if depth or kind not in ("values", "q", "optimal_actions"):
                return TableJudge(parts, self._actions if kind == "q" else None)
            ends = {
                name: parts.pop(name, None)
                for name, end in zip(model.states, model.is_terminal, strict=True)
                if end
            }
            return TableJudge(parts, self._states, model, ends, upside_down)
        if isinstance(value, bool) or (isinstance(value, str) and value not in ("inf", "-inf")):
            word = json.dumps(value) if isinstance(value, bool) else value
            return WordJudge([word], Spellings([word, *model.actions, "true", "false"]))
        return NumberJudge(float(value) * self._setup.scale, self._tolerance)


def _numbered(items: list[Any], kind: str) -> Mapping[str, Any]:
    """By their own counter, or else from 1."""
    counter = _COUNTERS.get(kind, "")
    return {
        str(item.get(counter, n) if isinstance(item, dict) else n): item
        for n, item in enumerate(items, 1)
    }
