"""Counting iterations against the limit."""

from mdpcli import messages


class OutOfRounds(Exception):
    """The iteration limit was hit."""


class Rounds:
    """One counter for all the stages of a solve."""

    def __init__(self, limit: int = 1_000_000) -> None:
        self.limit = limit
        self.done = 0
        self.methods: dict[str, None] = {}  # in the order of first use

    def begin(self, method: str, detail: str = "") -> None:
        if self.done >= self.limit:
            raise OutOfRounds
        self.done += 1
        self.methods[method] = None
        messages.progress(f"{method}, iteration {self.done}{detail and ': '}{detail}")
