"""What a judge says of an answer."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

from mdpcli.formats.tree import Node, Text
from mdpcli.grading.reading import Spellings


@dataclass
class Marks:
    """Entries share the points evenly. `remarks` never hold a right answer."""

    entries: int
    right: float = 0
    wrong: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    mistakes: list[str] = field(default_factory=list)
    strays: list[tuple[Text, Spellings]] = field(default_factory=list)  # names that fit nothing
    wrong_for_nothing: list[str] = field(default_factory=list)  # wrong, where no points ride on it
    loss: float | None = None  # the most that a policy loses in any state
    start_loss: float | None = None
    has_shape: bool = True

    @property
    def share(self) -> float:
        return self.right / self.entries if self.entries else float(self.has_shape)

    def misshapen(self, wanted: str) -> "Marks":
        self.remarks.append(f"The answer should be {wanted}.")
        self.has_shape = False
        return self


class Judge(ABC):
    @abstractmethod
    def key(self) -> Any:
        """An answer that gets full marks, as plain data."""

    @abstractmethod
    def mark(self, answer: Node) -> Marks: ...

    def fits(self, answer: Node, marks: Marks) -> bool:
        """Whether all that the answer gives is right by this judge. `marks` are the true judge's."""
        mine = self.mark(answer)
        return mine.right > 0 and (
            mine.share == 1
            or (not mine.wrong and mine.right > marks.right and mine.missing == marks.missing != [])
        )
