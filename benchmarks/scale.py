"""The largest solves: time, and peak memory as a multiple of the model's own arrays.

python -m benchmarks.scale [STATES...]
"""

import sys
import time
import tracemalloc

import numpy as np

import mdpcli
from benchmarks.common import loaded, print_head, print_row
from benchmarks.families import Model

ACTIONS, SUCCESSORS = 2, 5


def scattered(states: int) -> Model:
    """Random successors, one from each fifth of the states, so that the rows need no sorting."""
    rng, band = np.random.default_rng(0), states // SUCCESSORS
    shape = states, ACTIONS, SUCCESSORS
    state, action, part = np.indices(shape, np.int32, sparse=True)
    reached = rng.integers(0, band, shape, np.int32) + band * part
    columns = state, action, reached, 1 / SUCCESSORS, rng.random((states, ACTIONS, 1))
    rows = (np.broadcast_to(column, shape).ravel() for column in columns)
    return Model(*rows, 0.99, "reward", np.empty(0, np.int32))


def main() -> None:
    mdpcli.solve(loaded(scattered(100_000)))  # Compiles.
    print_head("States", "Transitions", "Solve, s", "Model, MB", "Peak ÷ model")
    for states in map(int, sys.argv[1:] or (1_000_000, 10_000_000)):
        model = loaded(scattered(states))
        size = sum(a.nbytes for a in vars(model).values() if isinstance(a, np.ndarray))
        tracemalloc.start()
        start = time.perf_counter()
        assert mdpcli.solve(model, tol=1e-6).error_bound <= 1e-6
        taken, (_, extra) = time.perf_counter() - start, tracemalloc.get_traced_memory()
        tracemalloc.stop()
        counts = f"{states:,}", f"{model.n_transitions:,}"
        print_row([*counts, taken, f"{size >> 20:,}", f"{1 + extra / size:.2f}"])


if __name__ == "__main__":
    main()
