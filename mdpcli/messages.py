"""Remarks and progress from deep inside the work. Nothing is shown unless someone listens."""

from collections.abc import Iterator
from contextlib import contextmanager


class Listener:
    """Ignores everything; the command line puts one in its place that writes to stderr."""

    def remark(self, text: str) -> None:
        """Hear something that the user should know, and that is not part of the result."""

    def progress(self, text: str, fraction: float | None) -> None:
        """Hear how far long work has got."""

    def close(self) -> None:
        """Hear that the work is done, and that its result is about to be shown."""


_listeners = [Listener()]


def remark(text: str) -> None:
    _listeners[-1].remark(text)


def progress(text: str, fraction: float | None = None) -> None:
    """Report progress. Cheap enough to call often: the listener decides when to draw."""
    _listeners[-1].progress(text, fraction)


def finished() -> None:
    _listeners[-1].close()


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send messages to `listener`. A plain `Listener()` silences inner work."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.pop()
