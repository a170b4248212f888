"""`grade`."""

import os
from pathlib import Path

from mdpcli import messages
from mdpcli.errors import InputError, quoted, refuse_clashes
from mdpcli.formats.tree import Text
from mdpcli.grading.gradebook import Gradebook
from mdpcli.grading.key import Key
from mdpcli.grading.reading import Spellings
from mdpcli.grading.rubric import Rubric, Variant
from mdpcli.grading.scores import Graded, Score
from mdpcli.grading.submissions import read_submission
from mdpcli.render.text import printable


def grade(
    rubric: str | os.PathLike[str],
    *submissions: str | os.PathLike[str],
    roster: str | os.PathLike[str] | None = None,
    student: str | None = None,
    reveal: bool = False,
    key: bool = False,
) -> Gradebook | Key:
    """Grade submissions; or with `key`, give one that earns full marks."""
    refuse_clashes(
        {
            "give one or more submissions, or --key": not (submissions or key),
            "--key writes a submission, and takes none": submissions and key,
        }
    )
    read = Rubric(os.fspath(rubric), None if roster is None else os.fspath(roster))
    students = Spellings(read.roster or ())
    if student is not None and students.find(student) is None:
        raise InputError(f"--student: {quoted(student)} is not in a roster")
    if key:
        variant = read.roster[students.find(student) or ""] if read.roster and student else ()
        return Key({q.id: read.examiner(q, variant).judge.key() for q in read.questions})
    graded, ids = [], Spellings(question.id for question in read.questions)
    for number, path in enumerate(map(str, submissions)):
        messages.progress("Grading", number / len(submissions))
        names = (
            [student]
            if student
            else [path, Path(path).name, Path(path).stem, Path(path).parent.name]
        )
        who = next(filter(None, map(students.find, names)), None)
        graded.append(_graded(read, ids, path, who, reveal))
    settings = {
        "rubric": read.path,
        "roster": read.roster_path,
        "student": student,
        "reveal": reveal,
    }
    return Gradebook(read.name, settings, graded)


def _graded(rubric: Rubric, ids: Spellings, path: str, student: str | None, reveal: bool) -> Graded:
    strays: list[Text] = []
    try:
        if rubric.roster is not None and student is None:
            raise InputError("its name matches no student of the roster")
        answers = ids.entries(read_submission(path), strays)
    except InputError as error:
        fault = error.faults[0]._replace(file=None)
        cause = f"The submission could not be read: {printable(str(fault))}"
        return Graded(
            printable(path),
            student,
            cause,
            [Score(q.id, 0, q.points, cause, []) for q in rubric.questions],
        )
    variant: Variant = rubric.roster[student] if rubric.roster and student else ()
    unknown = f" No question is called {quoted(strays[0])}." if strays else ""
    scores = []
    for question in rubric.questions:
        examiner = rubric.examiner(question, variant)
        if answers.get(question.id, "") == "":
            scores.append(Score(question.id, 0, question.points, f"No answer.{unknown}", []))
            continue
        marks = examiner.mark(answers[question.id])
        feedback = printable(examiner.feedback(marks, reveal))
        scores.append(
            Score(
                question.id,
                round(question.points * marks.share, 10),
                question.points,
                feedback,
                marks.mistakes,
            )
        )
    return Graded(printable(path), student, None, scores)
