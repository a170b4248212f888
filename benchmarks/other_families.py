"""Other kinds of model that users bring. Each takes a size and a seed, as in `families`."""

import numpy as np

from benchmarks.families import Model, assemble, garnet, jitter


def replacement(size: int = 200_000, seed: int = 0) -> Model:
    """A machine wears by 0 to 3 levels a step; run it (0), service it (1) or replace it (2)."""
    running, service, new = jitter(seed, 40.0, 6.0, 30.0)
    wear, action, jump = np.indices((size, 3, 4), sparse=True)
    start = np.choose(action, [wear, np.maximum(wear - 10, 0), 0])
    cost = running * np.sqrt(start / size) + np.choose(action, [0.0, service, new])
    nxt = np.minimum(start + jump, size - 1)
    return assemble((wear, action, nxt, [0.4, 0.3, 0.2, 0.1], cost), 0.99, "cost")


def engines(size: int = 100_000, seed: int = 0) -> Model:
    """A bus runs up 0 to 2 miles a step, and keeps its engine (0) or gets a new one (1)."""
    upkeep, new = jitter(seed, 50.0, 100.0)
    miles, action, jump = np.indices((size, 2, 3), sparse=True)
    start = miles * (action == 0)
    cost = upkeep * start / size + new * action
    nxt = np.minimum(start + jump, size - 1)
    return assemble((miles, action, nxt, [0.35, 0.6, 0.05], cost), 0.999, "cost")


def queue(size: int = 100_000, seed: int = 0) -> Model:
    """One queue of up to `size` - 1 jobs, served at one of five speeds, uniformised."""
    arrival, holding = jitter(seed, 0.3, 0.002)
    jobs, speed, event = np.indices((size, 5, 3), sparse=True)
    arrive, serve = arrival * (jobs < size - 1), (0.2 + 0.1 * speed) * (jobs > 0)
    probability = np.choose(event, [arrive, serve, 1 - arrive - serve])
    cost = holding * np.sqrt(jobs) + 0.01 * speed**2
    return assemble((jobs, speed, jobs + np.array([1, -1, 0]), probability, cost), 0.999, "cost")


def scheduling(size: int = 45, seed: int = 0) -> Model:
    """One server picks which of three queues, each of 0 to `size` - 1 jobs, to serve."""
    arrivals, speeds = jitter(seed, 0.1, 0.12, 0.15), jitter(seed + 1, 0.4, 0.5, 0.45)
    state, action, event = np.indices((size**3, 3, 5), sparse=True)
    strides = size ** np.arange(3)
    jobs = [state // stride % size for stride in strides]
    chances = [rate * (held < size - 1) for rate, held in zip(arrivals, jobs, strict=True)]
    chances.append(speeds[action] * (np.choose(action, jobs) > 0))
    probability = np.choose(event, [*chances, 1 - sum(chances)])
    nxt = state + np.choose(event, [*strides, -strides[action], 0])
    cost = 0.03 * jobs[0] + 0.02 * jobs[1] + 0.01 * jobs[2]
    return assemble((state, action, nxt, probability, cost), 0.99, "cost")


def layered(size: int = 200_000, seed: int = 0, layers: int = 100) -> Model:
    """Undiscounted stages: each action leads to four random states of the next layer."""
    rng = np.random.default_rng(seed)
    width = max(size // layers, 1)
    shape = (width * layers, 4, 4)
    state, action, _ = np.indices(shape, sparse=True)
    nxt = np.minimum((state // width + 1) * width + rng.integers(0, width, shape), shape[0])
    columns = state, action, nxt, rng.dirichlet(np.ones(4), shape[:2]), rng.random((*shape[:2], 1))
    return assemble(columns, 1.0, "cost", [shape[0]])


def phases(size: int = 200_000, seed: int = 0, layers: int = 100) -> Model:
    """Discounted stages with cycles: two outcomes stay within the layer, and two go on."""
    rng = np.random.default_rng(seed)
    width = max(size // layers, 1)
    shape = (width * layers, 4, 4)
    state, action, outcome = np.indices(shape, sparse=True)
    nxt = (state // width + outcome // 2) * width + rng.integers(0, width, shape)
    chances, reward = rng.dirichlet(np.ones(4), shape[:2]), rng.random((*shape[:2], 1))
    columns = state, action, np.minimum(nxt, shape[0]), chances, reward
    return assemble(columns, 0.99, "reward", [shape[0]])


def episodic(size: int = 100_000, seed: int = 0) -> Model:
    """A garnet in which one state in a hundred ends the run."""
    model = garnet(size, seed, actions=4, successors=4)
    kept = model.state % 100 > 0
    columns = model.state, model.action, model.next, model.probability * kept, model.reward
    return assemble(columns, 0.99, "reward", np.arange(0, size, 100))


def routes(size: int = 200_000, seed: int = 0) -> Model:
    """Undiscounted routing in a random network, where a link fails one time in ten."""
    rng = np.random.default_rng(seed)
    state, action, outcome = np.indices((size, 4, 2), sparse=True)
    link = rng.integers(0, size + 1, (size, 4, 1))
    link[:, 0] = state[:, 0] + 1
    nxt = np.where(outcome == 0, link, state)
    cost = 1 + 9 * rng.random((size, 4, 1))
    return assemble((state, action, nxt, [0.9, 0.1], cost), 1.0, "cost", [size])


def savings(size: int = 400, seed: int = 0, incomes: int = 7) -> Model:
    """Pick next period's wealth among `size` levels, under an income that drifts."""
    (interest,) = jitter(seed, 0.02)
    wealth, income, saved, drift = np.indices((size, incomes, size, 3), sparse=True)
    spent = 20 * ((1 + interest) * wealth - saved) / size + 0.5 + income / incomes
    nxt = saved * incomes + np.clip(income + drift - 1, 0, incomes - 1)
    probability = np.array([0.15, 0.7, 0.15]) * (spent > 0)
    utility = np.sqrt(np.maximum(spent, 0))
    return assemble((wealth * incomes + income, saved, nxt, probability, utility), 0.96, "reward")


def patrol(size: int = 300, seed: int = 0) -> Model:
    """A slippery torus with a random reward in each cell, and no end."""
    row, column, action, slip = np.indices((size, size, 4, 3), sparse=True)
    heading = (action + np.array([0, 1, 3])[slip]) % 4
    down, right = np.array([-1, 0, 1, 0])[heading], np.array([0, 1, 0, -1])[heading]
    nxt = (row + down) % size * size + (column + right) % size
    reward = np.random.default_rng(seed).random((size, size, 1, 1))
    return assemble((row * size + column, action, nxt, [0.8, 0.1, 0.1], reward), 0.95, "reward")


OTHERS = replacement, engines, queue, scheduling, layered, phases, episodic, routes, savings, patrol
