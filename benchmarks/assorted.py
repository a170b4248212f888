"""Models drawn from a mix of shapes, rewards and discounts.

The solver's rules were tuned on the seeds below 108, so race later ones.
"""

import numpy as np

from benchmarks.families import Model, assemble, renumbered

SHAPES = "line", "ring", "plane", "cube", "tree", "random", "layers", "clusters", "resets"


def _successors(shape: str, size: int, outcomes: tuple[int, int], rng: np.random.Generator):
    """(states, actions, outcomes) next states. Along a lattice, all states have the same moves."""
    state = np.arange(size)[:, None, None]
    drawn = (size, *outcomes)
    if shape in ("line", "ring", "resets"):
        moved = state + rng.integers(-3, 5, outcomes)
        if shape == "resets":
            moved[:, 0] = rng.integers(0, 5, outcomes[1])
        return moved % size if shape == "ring" else np.clip(moved, 0, size - 1)
    if shape in ("plane", "cube"):
        axes = 2 if shape == "plane" else 3
        side = int(np.ceil(size ** (1 / axes)))
        stride, step = side ** rng.integers(0, axes, outcomes), rng.choice([-1, 1], outcomes)
        place = state // stride % side + step
        moved = state + stride * step
        return np.where((place >= 0) & (place < side) & (moved < size), moved, state)
    if shape == "tree":
        branch = rng.integers(0, 3, drawn)
        return np.where((branch > 0) & (2 * state + 2 < size), 2 * state + branch, state // 2)
    if shape == "random":
        return rng.integers(0, size, drawn)
    width = max(size // rng.choice([10, 50, 300]), 1)
    if shape == "layers":
        group = state // width + rng.integers(0, 2, outcomes)
    else:
        group = state // width + (rng.random(drawn) < 0.02) * rng.integers(0, size, drawn)
    return (group * width + rng.integers(0, width, drawn)) % size


def assorted(size: int = 50_000, seed: int = 0) -> Model:
    """The seed picks the shape, in turn, and draws everything else."""
    rng = np.random.default_rng(seed)
    outcomes = int(rng.choice([2, 3, 4, 10])), int(rng.choice([1, 2, 3, 6]))
    nxt = _successors(SHAPES[seed % len(SHAPES)], size, outcomes, rng)
    state, action, _ = np.indices(nxt.shape, sparse=True)
    chances = rng.dirichlet(np.full(outcomes[1], 2), (rng.choice([1, size]), outcomes[0]))
    rewards = (
        rng.random((size, outcomes[0], 1)),
        np.cos(7 * state / size) + 0.1 * rng.random((outcomes[0], 1)) + 1,
        1.0 * (rng.random((size, 1, 1)) < 20 / size),
    )
    terminal = np.unique(rng.integers(0, size, rng.choice([0, 0, 1, size // 200])))
    columns = state, action, nxt, chances * ~np.isin(state, terminal), rewards[rng.integers(3)]
    discount = float(rng.choice([0.9, 0.95, 0.99, 0.999]))
    model = assemble(columns, discount, rng.choice(["reward", "cost"]).item(), terminal)
    return renumbered(model, seed) if rng.random() < 0.2 else model
