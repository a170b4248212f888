"""Seeded benchmark families of Markov decision processes (NumPy only).

Every function takes a size and a seed and returns a `Model`. The default sizes
are the benchmark sizes. In the structured families (inventory, forest, tandem)
the seed moves the rates by up to 10%; in the others it draws the structure.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ints = NDArray[np.int32]
Floats = NDArray[np.float64]
Objective = Literal["reward", "cost"]


@dataclass(frozen=True)
class Model:
    """One row a transition, sorted by (state, action, next), with no duplicates.

    `reward` holds costs when `objective` is "cost". The states in `terminal`
    have no rows and value 0.
    """

    state: Ints
    action: Ints
    next: Ints
    probability: Floats
    reward: Floats
    discount: float
    objective: Objective
    terminal: Ints

    @property
    def n_states(self) -> int:
        """The number of states, terminal ones included."""
        return int(max(self.state[-1], self.terminal.max(initial=0))) + 1


def assemble(
    columns: tuple[ArrayLike, ArrayLike, ArrayLike, ArrayLike, ArrayLike],
    discount: float,
    objective: Objective,
    terminal: ArrayLike = (),
) -> Model:
    """Broadcast (state, action, next, probability, reward) into a `Model`.

    Rows of probability 0 are dropped. Duplicates are merged, and get the
    probability-weighted mean of their rewards.
    """
    full = np.broadcast_arrays(*columns)
    keep = full[3] > 0
    state, action, nxt, probability, reward = (column[keep] for column in full)
    key = (state.astype(np.int64) * (action.max() + 1) + action) * (nxt.max() + 1) + nxt
    order = np.argsort(key, kind="stable")
    starts = np.flatnonzero(np.diff(key[order], prepend=-1))
    first = order[starts]
    merged = np.add.reduceat(probability[order], starts)
    weighted = np.add.reduceat((probability * reward)[order], starts)
    return Model(
        state=state[first].astype(np.int32),
        action=action[first].astype(np.int32),
        next=nxt[first].astype(np.int32),
        probability=merged,
        reward=weighted / merged,
        discount=discount,
        objective=objective,
        terminal=np.asarray(terminal, dtype=np.int32),
    )


def jitter(seed: int, *rates: float) -> Floats:
    """Move each rate by up to 10%."""
    return np.array(rates) * np.random.default_rng(seed).uniform(0.9, 1.1, len(rates))


def garnet(size: int = 100_000, seed: int = 0, actions: int = 8, successors: int = 8) -> Model:
    """Random sparse model: `size` states, distinct random successors, rewards in [0, 1)."""
    rng = np.random.default_rng(seed)
    shape = (size, actions, successors)
    # Sorted draws plus 0, 1, 2, ... are distinct without rejection sampling.
    nxt = np.sort(rng.integers(0, size - successors + 1, shape)) + np.arange(successors)
    probability = rng.dirichlet(np.ones(successors), shape[:2])
    state, action, _ = np.indices(shape, sparse=True)
    reward = rng.random((size, actions, 1))
    return assemble((state, action, nxt, probability, reward), 0.99, "reward")


def _grid_moves(size: int, seed: int, walls: float) -> tuple[Ints, Ints, Ints, Floats]:
    """Return (state, action, next, probability), to be broadcast, of a slippery grid.

    The states are the cells that can reach the goal, in reading order. The goal
    is the bottom right cell, and so the last state.
    """
    is_open = np.random.default_rng(seed).random((size, size)) >= walls
    is_open[-1, size // 2 :] = True  # A corridor, so that the goal is never walled in.
    is_open = np.pad(is_open, 1).ravel()
    width = size + 2
    steps = np.array([-width, 1, width, -1])  # North, east, south, west.

    reached = np.zeros_like(is_open)
    frontier = np.array([size * width + size])
    while frontier.size:
        reached[frontier] = True
        around = np.unique(frontier[:, None] + steps)
        frontier = around[is_open[around] & ~reached[around]]

    cell = np.flatnonzero(reached)[:-1, None, None]
    action = np.arange(4, dtype=np.int32)[None, :, None]
    target = cell + steps[(action + np.array([0, 1, 3])) % 4]
    target = np.where(reached[target], target, cell)
    number = np.cumsum(reached, dtype=np.int32) - 1
    return number[cell], action, number[target], np.array([0.8, 0.1, 0.1])


def grid(size: int = 500, seed: int = 0, walls: float = 0.2) -> Model:
    """Slippery `size` x `size` grid with random walls; reaching the goal pays 1."""
    state, action, nxt, probability = _grid_moves(size, seed, walls)
    goal = len(state)
    return assemble((state, action, nxt, probability, nxt == goal), 0.999, "reward", [goal])


def shortest_path(size: int = 500, seed: int = 0, walls: float = 0.2) -> Model:
    """The same grid as `grid`, undiscounted, at cost 1 a step."""
    state, action, nxt, probability = _grid_moves(size, seed, walls)
    return assemble((state, action, nxt, probability, 1.0), 1.0, "cost", [len(state)])


def inventory(size: int = 1000, seed: int = 0, orders: int = 100, demands: int = 30) -> Model:
    """Lost-sales inventory with `size` stock levels and truncated Poisson demand.

    An order arrives at once, and one that would overfill the store is not offered.
    """
    mean, fixed, unit, holding, shortage = jitter(seed, demands / 2, 20.0, 1.0, 0.05, 5.0)
    weight = np.cumprod(np.r_[1.0, mean / np.arange(1, demands)])
    stock, order, demand = np.indices((size, orders, demands), sparse=True)
    net = stock + order - demand
    left, lost = np.maximum(net, 0), np.maximum(-net, 0)
    probability = np.where(stock + order < size, weight / weight.sum(), 0.0)
    cost = fixed * (order > 0) + unit * order + holding * left + shortage * lost
    return assemble((stock, order, left, probability, cost), 0.995, "cost")


def forest(size: int = 1_000_000, seed: int = 0) -> Model:
    """Forest management over `size` ages: wait (0) and risk a fire, or cut (1)."""
    (fire,) = jitter(seed, 0.1)
    age = np.arange(size)
    nxt = np.zeros((size, 3), dtype=np.int64)  # Columns: burn, grow, cut.
    nxt[:, 1] = np.minimum(age + 1, size - 1)
    reward = np.zeros((size, 3))
    reward[1:, 2] = 1.0
    reward[-1] = 4.0, 4.0, 2.0
    return assemble((age[:, None], [0, 0, 1], nxt, [fire, 1 - fire, 1.0], reward), 0.96, "reward")


def tandem(size: int = 300, seed: int = 0) -> Model:
    """Two queues in series, each holding 0 to `size` - 1 jobs, uniformised.

    Bit 0 of the action admits arrivals; bit 1 runs the first server fast.
    """
    arrival, slow, fast, second = jitter(seed, 0.25, 0.15, 0.35, 0.28)
    one, two, action, event = np.indices((size, size, 4, 4), sparse=True)
    admit = (action % 2 == 1) & (one < size - 1)
    hurry = action // 2 == 1
    arrive = arrival * admit
    move = np.where(hurry, fast, slow) * ((one > 0) & (two < size - 1))
    leave = second * (two > 0)
    probability = np.choose(event, [arrive, move, leave, 1 - arrive - move - leave])
    state = one * size + two
    nxt = state + np.array([size, 1 - size, -1, 0])
    cost = 0.01 * one + 0.02 * two + 0.3 * hurry + 8.0 * arrival * ~admit
    return assemble((state, action, nxt, probability, cost), 0.999, "cost")


def dense(size: int = 1000, seed: int = 0, actions: int = 10) -> Model:
    """Random model in which every action can lead to each of the `size` states."""
    rng = np.random.default_rng(seed)
    state, action, nxt = np.indices((size, actions, size), sparse=True)
    probability = rng.dirichlet(np.ones(size), (size, actions))
    reward = rng.random((size, actions, 1))
    return assemble((state, action, nxt, probability, reward), 0.95, "reward")


def renumbered(model: Model, seed: int = 0) -> Model:
    """The same model with its states in a random order."""
    number = np.random.default_rng(seed).permutation(model.n_states)
    columns = number[model.state], model.action, number[model.next], model.probability, model.reward
    return assemble(columns, model.discount, model.objective, number[model.terminal])


STANDARD = garnet, forest, grid, shortest_path, tandem, inventory, dense
