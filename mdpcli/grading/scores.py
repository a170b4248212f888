"""What a submission earned."""

from typing import NamedTuple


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
