"""Scores as JUnit, Gradescope and PrairieLearn read them."""

from collections import Counter
from typing import Any

from mdpcli.grading.scores import Graded
from mdpcli.render.text import printable


def junit(name: str, submissions: list[Graded]) -> bytes:
    from xml.etree.ElementTree import Element, SubElement, indent, tostring

    root, totals = Element("testsuites", name=printable(name)), Counter[str]()
    for graded in submissions:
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
            case = SubElement(suite, "testcase", name=printable(question.id), classname=graded.file)
            if not question.passed:
                detail = SubElement(case, kind, message=question.feedback)
                detail.text = f"{question.score:g} of {question.max_score:g} points"
    root.attrib |= {key: str(count) for key, count in totals.items()}
    indent(root)
    return bytes(tostring(root, "utf-8", xml_declaration=True)) + b"\n"


def gradescope(graded: Graded) -> dict[str, Any]:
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


def prairielearn(graded: Graded) -> dict[str, Any]:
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
