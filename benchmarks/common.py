"""What the benchmarks share: loading a family as a user would, timing, and printing a table."""

import statistics
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

import mdpcli
from benchmarks.families import Model


def write_problem(model: Model, folder: Path) -> Path:
    """The model as a problem file, with its rows in an .npz beside it."""
    columns = {name: getattr(model, name) for name in ("state", "action", "next", "probability")}
    np.savez(folder / "rows.npz", **columns, **{model.objective: model.reward})
    path = folder / "problem.yaml"
    lines = f"discount: {model.discount}", f"terminal: {model.terminal.tolist()}"
    path.write_text("\n".join([*lines, "transitions: rows.npz\n"]))
    return path


def loaded(model: Model) -> mdpcli.Model:
    with tempfile.TemporaryDirectory() as folder:
        return mdpcli.load(write_problem(model, Path(folder)))


def seconds(work: Callable[[], object], runs: int = 3) -> float:
    """The median time of `work`, after one call that is not timed."""
    work()
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def print_head(*titles: str) -> None:
    print()
    print_row(titles)
    print("|---" * len(titles) + "|")


def print_row(cells: Iterable[object]) -> None:
    texts = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(texts)} |", flush=True)
