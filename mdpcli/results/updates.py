"""The arithmetic of each replayed update."""

from typing import Any

import numpy as np

from mdpcli.learning.replay import Worked
from mdpcli.learning.rules import DOUBLE_Q, EXPECTED_SARSA, MC, SARSA, Rule
from mdpcli.model.experience import Experience
from mdpcli.model.model import Model
from mdpcli.render.data import json_number
from mdpcli.render.sections import Name, Working
from mdpcli.results.explanation import factor


class Updates:
    def __init__(self, model: Model, steps: Experience, rule: Rule, worked: list[Worked]) -> None:
        self._model, self._steps, self._rule, self._worked = model, steps, rule, worked
        self._slot_state = np.flatnonzero(~model.is_terminal) if rule.predicts else model.pair_state

    def _names(self, slot: int) -> tuple[str, str | None]:
        model = self._model
        action = None if self._rule.predicts else model.actions[model.pair_action[slot]]
        return model.states[self._slot_state[slot]], action

    def _entry(self, slot: int, half: int | None = None) -> list[Any]:
        state, action = self._names(slot)
        if action is None:
            return ["V(", Name(state), ")"]
        return ["Q(" if half is None else f"Q_{half + 1}(", Name(state), ", ", Name(action), ")"]

    def _target(self, step: Worked) -> Any:
        assert step.update is not None
        if self._rule.algorithm == MC:
            return step.update.ahead
        return self._steps.reward[step.row] + self._model.gamma * step.update.ahead

    def document(self) -> list[dict[str, Any]]:
        def shown(amount: Any) -> Any:
            return json_number(self._model.signed(amount))

        entries = []
        for step in self._worked:
            state, action = self._names(step.slot)
            entry = {"row": step.row + 1, "state": state, "action": action}
            if step.update is not None:
                target, old = self._target(step), step.update.old
                entry |= {"old": shown(old), "target": shown(target), "error": shown(target - old)}
                entry |= {"rate": json_number(step.update.rate), "new": shown(step.changes[0][2])}
            entries.append(entry)
        return entries

    def _ahead(self, step: Worked) -> list[Any]:
        """What stands for the rest of the episode, in symbols."""
        assert step.update is not None
        model, algorithm = self._model, self._rule.algorithm
        following = self._steps.next_state[step.row]
        if following < 0:
            return ["0"]
        name, best = Name(model.states[following]), "max" if model.word == "reward" else "min"
        if self._rule.predicts or model.is_terminal[following]:
            return ["V(", name, ")"]
        if algorithm == SARSA:
            return self._entry(step.next_slot)
        if algorithm == DOUBLE_Q:
            own = step.update.half + 1
            return [f"Q_{3 - own}(", name, ", ", Name(f"best by Q{own}"), ")"]
        return [
            Name("mean ") if algorithm == EXPECTED_SARSA else f"{best} ",
            "Q(",
            name,
            ", ·)",
        ]

    def _lines(self, step: Worked) -> list[list[Any]]:
        model, update, label = self._model, step.update, f"{step.row + 1}. "
        if update is None:
            return [
                [label, *self._entry(step.slot), Name(" is unchanged: the next action is unknown")]
            ]
        entry = self._entry(step.slot, update.half if self._rule.algorithm == DOUBLE_Q else None)
        old, ahead, new = (model.signed(x) for x in (update.old, update.ahead, step.changes[0][2]))
        if self._rule.algorithm == MC:
            inner, symbols = [ahead], list[Any]([Name("return")])
        else:
            paid: list[Any] = [
                model.signed(self._steps.reward[step.row]),
                " + ",
                model.gamma,
                " × ",
            ]
            inner, symbols = [*paid, *factor(ahead)], [*paid, *self._ahead(step)]
        if not self._rule.traced:
            return [
                [
                    label,
                    *entry,
                    " ← ",
                    *entry,
                    " + ",
                    update.rate,
                    " × (",
                    *symbols,
                    " - ",
                    *entry,
                    ")",
                ],
                ["  = ", old, " + ", update.rate, " × (", *inner, " - ", *factor(old), ") = ", new],
            ]
        error = model.signed(self._target(step) - update.old)
        lines = [
            [label, "δ = ", *symbols, " - ", *entry],
            ["  = ", *inner, " - ", *factor(old), " = ", error],
        ]
        for slot, before, after in step.changes:
            before, after = model.signed(before), model.signed(after)
            share = [(after - before) / error, " × ", *factor(error)] if error else [0]
            lines.append(["  ", *self._entry(slot), " ← ", before, " + ", *share, " = ", after])
        return lines

    def working(self) -> Working:
        title = "Updates" + (" (each moves by rate × trace × δ)" if self._rule.traced else "")
        return Working(title, [line for step in self._worked for line in self._lines(step)])
