"""`verify`, and its result."""

import os
from collections.abc import Mapping
from typing import Any, Literal

from mdpcli.api.inputs import PolicyLike, setting
from mdpcli.api.problem import Parameters, Problem, load
from mdpcli.errors import Faults, InputError, in_file, require_choice
from mdpcli.formats.numbers import Written, fraction
from mdpcli.formats.side_files import side_file_name
from mdpcli.formats.tree import Entries, Items, Node, Text, to_node
from mdpcli.grading.examiner import Examiner
from mdpcli.grading.marks import Marks
from mdpcli.grading.reading import Actions, by_state, number_in
from mdpcli.grading.setups import Setup
from mdpcli.grading.submissions import read_answer
from mdpcli.model.model import Model
from mdpcli.render.data import json_number
from mdpcli.render.sections import Note, Section, Table, View
from mdpcli.results.result import Result, heading
from mdpcli.solving.answer import Nature

_ASKS = ("values", "q", "policy")


class Verdict(Result):
    """Whether each part of an answer is right."""

    def __init__(
        self, model: Model, settings: Mapping[str, Any], parts: dict[str, tuple[Marks, str]]
    ) -> None:
        self.model, self.settings = model, settings
        self.checks: dict[str, dict[str, Any]] = {
            ask: {
                "correct": marks.share == 1 and not marks.wrong_for_nothing,
                "right": marks.right,
                "entries": marks.entries,
                "wrong": marks.wrong + marks.wrong_for_nothing,
                "missing": marks.missing,
                "mistakes": marks.mistakes,
                "loss": json_number(marks.loss),
                "start_loss": json_number(marks.start_loss),
                "feedback": feedback,
            }
            for ask, (marks, feedback) in parts.items()
        }
        self.correct = all(check["correct"] for check in self.checks.values())
        self.mistakes = list(
            dict.fromkeys(id for marks, _ in parts.values() for id in marks.mistakes)
        )
        self.exit_code = 0 if self.correct else 1

    def document(self) -> dict[str, Any]:
        return heading(self.model, self.settings) | {
            "correct": self.correct,
            "mistakes": self.mistakes,
            "checks": self.checks,
        }

    def table(self) -> Table:
        columns = {
            key: [check[key] for check in self.checks.values()]
            for key in ("correct", "right", "entries", "feedback")
        }
        return Table("", {"part": list(self.checks), **columns})

    def sections(self, view: View) -> list[Section]:
        return [Note(f"{ask}: {check['feedback']}") for ask, check in self.checks.items()]


def verify(
    problem: Problem,
    answer: str | os.PathLike[str] | Mapping[str, Any],
    *,
    tolerance: Written = 0.01,
    ask: Literal["values", "q", "policy"] | None = None,
    iterations: int | None = None,
    in_place: bool = False,
    policy: PolicyLike | None = None,
    nature: Nature = "expected",
    reveal: bool = False,
    discount: Written | None = None,
    horizon: int | str | None = None,
    set: Parameters = None,
) -> Verdict:
    """Check `values`, `q` or a `policy` against the optimum, or against the values of `policy`."""
    model = load(problem, discount=discount, horizon=horizon, set=set)
    with in_file("--tolerance"):
        if (allowed := float(fraction(tolerance))) < 0:
            raise InputError("it cannot be negative")
    if ask is not None:
        require_choice("--ask", ask, _ASKS)
    options = {"iterations": iterations, "in_place": in_place, "nature": nature}
    setup = Setup(
        "solve" if policy is None else "evaluate",
        model,
        options | ({} if policy is None else {"policy": policy}),
    )
    faults, parts = Faults(), {}
    with in_file(side_file_name(answer)):
        root = (
            to_node(answer)
            if isinstance(answer, Mapping)
            else read_answer(os.fspath(answer), model)
        )
        sections = _sections(root, model, ask)
    for part, node in sections.items():
        examiner = Examiner(setup, part, allowed)
        marks = examiner.mark(node)
        parts[part] = marks, examiner.feedback(marks, reveal)
        with in_file(side_file_name(answer)):
            for name, spellings in marks.strays:
                with faults:
                    raise spellings.unknown(name)
            if not marks.has_shape and not marks.mistakes:
                faults.add(f"`{part}`: {marks.remarks[0]}", node)
            faults.check()
    settings = options | {
        "answer": side_file_name(answer),
        "tolerance": allowed,
        "ask": ask,
        "policy": setting(policy),
        "reveal": reveal,
    }
    return Verdict(model, settings, parts)


def _sections(root: Node, model: Model, ask: str | None) -> dict[str, Node]:
    if isinstance(root, Entries):
        is_result = "settings" in root and "problem" in root
        keys = {
            key: key.lower()
            for key in root
            if key.lower() in _ASKS and (is_result or key not in model.states)
        }
        for key in root if keys and not is_result else ():
            if key not in keys:
                raise InputError(
                    f"unknown key {key!r}; an answer has `values`, `q` or `policy`", key
                )
        found = {
            part: root[key]
            for key, part in keys.items()
            if root[key] != "null" and ask in (None, part)
        }
        if keys and not found:
            raise InputError(f"the answer has no `{ask or 'values'}`")
        if found:
            return found
    return {ask or _kind(root, model): root}


def _kind(root: Node, model: Model) -> str:
    """What a bare table holds."""
    cells = list((by_state(root, model) or {}).values())
    if not cells or (
        isinstance(root, Entries)
        and not any(name in model.states for name in root)
        and any(isinstance(c, Entries | Items) for c in cells)
    ):
        raise InputError("an answer has `values`, `q` or `policy`, or is a table by state", root)
    if any(isinstance(cell, Entries) for cell in cells):
        return "q"
    actions = Actions(model)
    named = sum(None not in (actions.listed(cell) or [None]) for cell in cells)
    numbers = sum(isinstance(cell, Text) and number_in(cell) is not None for cell in cells)
    if named == numbers == len(cells):
        raise InputError(
            "these could be values or actions; put them under `values` or `policy`, or use --ask",
            root,
        )
    return "policy" if named > numbers else "values"
