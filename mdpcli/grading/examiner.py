"""One question for one variant: solved once, with its slips worked out when first needed."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from mdpcli.errors import MdpError, listing, quoted
from mdpcli.formats.tree import Node
from mdpcli.grading.asks import completed, judge_for
from mdpcli.grading.marks import Judge, Marks
from mdpcli.grading.policies import PolicyJudge
from mdpcli.grading.setups import Setup
from mdpcli.grading.slips import DESCRIPTIONS, SLIPS
from mdpcli.render.data import to_line


class Examiner:
    def __init__(self, setup: Setup, ask: str, tolerance: float) -> None:
        self._setup, self._ask, self._tolerance = completed(setup, ask), ask, tolerance
        self.judge = judge_for(self._setup, ask, tolerance)

    @cached_property
    def _mistaken(self) -> list[tuple[str, Judge]]:
        setup, judges = self._setup, []
        for slip in (slip for slip in SLIPS if setup.command in slip.commands):
            # A slip may make a question that has no answer; no student arrived at that.
            with suppress(MdpError):
                for redone in slip.redo(setup, setup.result.model):
                    if redone.upside_down or redone.scale != 1:
                        vars(redone)["result"] = setup.result
                    judge = judge_for(redone, self._ask, self._tolerance)
                    if isinstance(judge, PolicyJudge):  # Only its choices matter here.
                        judge = PolicyJudge(judge.model, judge.best, redone.upside_down)
                    if redone.upside_down or judge.key() != self.judge.key():
                        judges.append((slip.id, judge))
        return judges

    def mark(self, answer: Node) -> Marks:
        marks = self.judge.mark(answer)
        if marks.share < 1 and (marks.wrong or not marks.missing):
            fitting = (id for id, judge in self._mistaken if judge.fits(answer, marks))
            marks = replace(marks, mistakes=list(dict.fromkeys([*marks.mistakes, *fitting])))
        return marks

    def feedback(self, marks: Marks, reveal: bool) -> str:
        if marks.share == 1 and not marks.wrong_for_nothing:
            lines = ["Correct."]
        elif marks.entries > 1 and marks.has_shape:
            lines = [f"{marks.right:g} of {marks.entries} entries are right."]
        else:
            lines = ["Partly right." if marks.share else "Not right."]
        listed = {
            "Wrong": marks.wrong + marks.wrong_for_nothing,
            "Missing": marks.missing,
            "Unknown names": [quoted(name) for name, _ in marks.strays[:9]],
        }
        lines += [f"{title}: {listing(names)}." for title, names in listed.items() if names]
        lines += marks.remarks
        if marks.mistakes:
            lines.append(
                f"This is consistent with {'; or with '.join(DESCRIPTIONS[id] for id in marks.mistakes)}."
            )
        if reveal and lines[0] != "Correct.":
            lines.append(f"A right answer: {to_line(self.judge.key())}")
        return " ".join(lines)
