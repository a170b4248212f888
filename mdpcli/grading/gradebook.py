"""The results of `grade`: a class's scores in each platform's format, and the answer key."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from statistics import fmean, median
from typing import Any, NamedTuple

from mdpcli.errors import InputError
from mdpcli.formats.table_writer import scalar
from mdpcli.render import data
from mdpcli.render.sections import Cells, Note, Section, Table, View
from mdpcli.render.text import counted, number_text, printable
from mdpcli.results.result import FORMATS, Result


class Score(NamedTuple):
    id: str
    score: float
    max_score: float
    feedback: str
    mistakes: list[str]

    @property
    def passed(self) -> bool:
        return self.feedback.startswith("Correct.") or self.score >= self.max_score > 0


class Graded(NamedTuple):
    file: str
    student: str | None
    error: str | None  # why it could not be read
    questions: list[Score]

    @property
    def readable(self) -> bool:
        return self.error is None

    @property
    def score(self) -> float:
        return round(sum(question.score for question in self.questions), 10)

    @property
    def max_score(self) -> float:
        return round(sum(question.max_score for question in self.questions), 10)


class Gradebook(Result):
    formats = (*FORMATS, "gradescope", "prairielearn", "junit")

    def __init__(self, name: str, settings: Mapping[str, Any], submissions: list[Graded]) -> None:
        self.name, self.settings, self.submissions = name, settings, submissions

    def summary(self) -> dict[str, Any]:
        scores = [graded.score for graded in self.submissions]
        questions = [
            {
                "id": column[0].id,
                "mean_score": fmean(score.score for score in column),
                "max_score": column[0].max_score,
                "mistakes": dict(
                    Counter(id for score in column for id in score.mistakes).most_common()
                ),
            }
            for column in zip(*(graded.questions for graded in self.submissions), strict=True)
        ]
        mistakes = Counter(
            id for g in self.submissions for score in g.questions for id in score.mistakes
        )
        return {
            "submissions": len(scores),
            "unreadable": sum(not graded.readable for graded in self.submissions),
            "mean_score": fmean(scores),
            "median_score": median(scores),
            "mistakes": dict(mistakes.most_common()),
            "questions": questions,
        }

    def document(self) -> dict[str, Any]:
        submissions = [
            {"file": g.file, "student": g.student, "readable": g.readable, "error": g.error}
            | {
                "score": g.score,
                "max_score": g.max_score,
                "questions": [q._asdict() for q in g.questions],
            }
            for g in self.submissions
        ]
        head = {"problem": self.settings["rubric"], "settings": self.settings}
        return head | {"submissions": submissions, "summary": self.summary()}

    def table(self) -> Table:
        graded = self.submissions
        columns: dict[str, Cells] = {"file": [g.file for g in graded]}
        if self.settings["roster"]:
            columns["student"] = [g.student or "" for g in graded]
        columns["readable"] = ["true" if g.readable else "false" for g in graded]
        columns |= {
            "score": [float(g.score) for g in graded],
            "max_score": [float(g.max_score) for g in graded],
        }
        for column in zip(*(g.questions for g in graded), strict=True):
            columns[column[0].id + " " * (column[0].id in columns)] = [
                float(score.score) for score in column
            ]
        return Table("", columns)

    def sections(self, view: View) -> list[Section]:
        def out_of(score: float, most: float) -> str:
            return f"{number_text(float(score), 2)} of {number_text(float(most), 2)}"

        first = self.submissions[0]
        if len(self.submissions) == 1:
            lines = (
                [first.error]
                if first.error
                else [
                    f"{q.id}, {out_of(q.score, q.max_score)}. {q.feedback}" for q in first.questions
                ]
            )
            return [
                Note(f"{first.file}: {out_of(first.score, first.max_score)}"),
                *map(Note, lines),
            ]
        summary, shown = self.summary(), view.rows(len(self.submissions))
        scores = {
            key: cells[:shown] for key, cells in self.table().columns.items() if key != "max_score"
        }
        questions: dict[str, Cells] = {
            "question": [q["id"] for q in summary["questions"]],
            "mean": [out_of(q["mean_score"], q["max_score"]) for q in summary["questions"]],
            "commonest mistakes": [
                ", ".join(f"{id} ({n})" for id, n in list(q["mistakes"].items())[:3])
                for q in summary["questions"]
            ],
        }
        unread = (Note(f"{g.file}: {g.error}") for g in self.submissions[:shown] if g.error)
        total = (
            f"{counted(len(self.submissions), 'submission')}, {summary['unreadable']} unreadable; "
        )
        total += f"the mean is {out_of(summary['mean_score'], first.max_score)}."
        return [
            Table(self.name, scores),
            *view.omitted(len(self.submissions), "submissions"),
            Table("", questions),
            Note(total),
            *unread,
        ]

    def render(self, format: str = "table", digits: int | None = None) -> bytes:
        if format == "junit":
            return self._junit()
        if format not in ("gradescope", "prairielearn"):
            return super().render(format, digits)
        if len(self.submissions) != 1:
            raise InputError(
                f"--format {format} holds one submission, and {len(self.submissions)} were given"
            )
        return data.to_json(
            (_gradescope if format == "gradescope" else _prairielearn)(self.submissions[0])
        )

    def _junit(self) -> bytes:
        from xml.etree.ElementTree import Element, SubElement, indent, tostring

        root, totals = Element("testsuites", name=printable(self.name)), Counter[str]()
        for graded in self.submissions:
            kind, failed = (
                "failure" if graded.readable else "error",
                sum(not q.passed for q in graded.questions),
            )
            counts = {
                "tests": len(graded.questions),
                "failures": 0,
                "errors": 0,
                f"{kind}s": failed,
            }
            totals.update(counts)
            suite = SubElement(
                root, "testsuite", {"name": graded.file} | {k: str(n) for k, n in counts.items()}
            )
            for question in graded.questions:
                case = SubElement(
                    suite, "testcase", name=printable(question.id), classname=graded.file
                )
                if not question.passed:
                    detail = SubElement(case, kind, message=question.feedback)
                    detail.text = f"{question.score:g} of {question.max_score:g} points"
        root.attrib |= {key: str(count) for key, count in totals.items()}
        indent(root)
        return bytes(tostring(root, "utf-8", xml_declaration=True)) + b"\n"


def _gradescope(graded: Graded) -> dict[str, Any]:
    tests = [
        {"name": q.id, "name_format": "text", "score": q.score, "max_score": q.max_score}
        | {
            "status": "passed" if q.passed else "failed",
            "output": q.feedback,
            "output_format": "text",
        }
        for q in graded.questions
    ]
    return {
        "score": graded.score,
        "output": graded.error or "",
        "output_format": "text",
        "tests": tests,
    }


def _prairielearn(graded: Graded) -> dict[str, Any]:
    """A submission that cannot be graded costs the student no attempt there."""
    if graded.error:
        return {"gradable": False, "format_errors": [graded.error]}
    tests = [
        {"name": q.id, "points": q.score, "max_points": q.max_score, "message": q.feedback}
        for q in graded.questions
    ]
    return {
        "gradable": True,
        "score": graded.score / graded.max_score if graded.max_score else 1.0,
        "tests": tests,
    }


class Key(Result):
    """A submission that earns full marks. Its default format is YAML."""

    formats = ("table", "json", "csv", "tsv")
    is_a_file = True

    def __init__(self, answers: dict[str, Any]) -> None:
        self.answers = answers

    def document(self) -> dict[str, Any]:
        return self.answers

    def table(self) -> Table:
        def rows(keys: tuple[str, ...], value: Any) -> Iterator[tuple[Any, ...]]:
            if isinstance(value, dict):
                for key, inner in value.items():
                    yield from rows((*keys, key), inner)
            else:
                for item in (value or ["[]"]) if isinstance(value, list) else [value]:
                    yield *(*keys, "", "")[:3], item

        found = [row for id, answer in self.answers.items() for row in rows((id,), answer)]
        return Table(
            "",
            dict(
                zip(("question", "state", "action", "value"), zip(*found, strict=True), strict=True)
            ),
        )

    def sections(self, view: View) -> list[Section]:
        return [Note(line) for line in self.render().decode().splitlines()]

    def render(self, format: str = "table", digits: int | None = None) -> bytes:
        if format != "table":
            return super().render(format)
        return "".join(
            f"{scalar(id)}: {_flow(answer)}\n" for id, answer in self.answers.items()
        ).encode()


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return (
            "{" + ", ".join(f"{scalar(key)}: {_flow(inner)}" for key, inner in value.items()) + "}"
        )
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    return scalar(value) if isinstance(value, str) else json.dumps(value)
