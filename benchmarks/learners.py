"""Steps a second on one core: Q-learning against mdplib's C++ learner, then every learner."""

from dataclasses import replace
from functools import partial

import numpy as np

import mdpcli
from benchmarks import peers
from benchmarks.common import loaded, print_head, print_row, seconds
from benchmarks.families import Model, garnet

STEPS = 10_000_000
GAMMA, EPSILON, RATE = 0.95, 0.1, 0.1


def restarting(example: str, bonus: float = 0) -> Model:
    """A bundled problem that starts again when it ends, since mdplib has no episodes.

    `bonus` is paid for ending: where every step costs the same, nothing else would be left to learn.
    """
    model = mdpcli.load(f"example:{example}")
    outcomes = np.diff(model.first_outcome)
    ends = model.is_terminal[model.next_state]
    number = np.cumsum(~model.is_terminal, dtype=np.int32) - 1
    number[model.is_terminal] = number[model.start.argmax()]
    return Model(
        state=number[model.pair_state.repeat(outcomes)],
        action=model.pair_action.repeat(outcomes).astype(np.int32),
        next=number[model.next_state],
        probability=model.probability,
        reward=model.reward + model.terminal_value[model.next_state] + bonus * ends,
        discount=GAMMA,
        objective="reward",
        terminal=np.empty(0, np.int32),
    )


def millions(work, steps: int = STEPS, runs: int = 3) -> float:
    return steps / seconds(work, runs) / 1e6


def learning(model, steps=STEPS, algo="q", **flags):
    flags = flags if algo in ("td", "mc") else {"epsilon": EPSILON, **flags}
    return partial(mdpcli.learn, model, algo=algo, total_steps=steps, learning_rate=RATE, **flags)


def main() -> None:
    models = {
        "cliff (deterministic)": restarting("cliff", bonus=20),
        "random, 500 states (deterministic)": garnet(500, actions=6, successors=1),
        "4×3 world (stochastic)": restarting("grid"),
        "random, 1,000 states (stochastic)": garnet(1000, actions=4, successors=4),
        "random, 100,000 states (stochastic)": garnet(100_000, actions=4, successors=4),
    }
    print_head("Model", "mdplib, M steps/s", "mdp, M steps/s", "Ratio")
    for name, model in models.items():
        problem = peers.mdplib_problem(model)
        theirs = millions(partial(problem.QLearning, GAMMA, EPSILON, RATE, 0, None, STEPS, False))
        ours = millions(learning(loaded(replace(model, discount=GAMMA)), max_steps=STEPS))
        print_row([name, theirs, ours, f"{ours / theirs:.1f}×"])

    print_head("Learner, M steps/s", "Cliff", "Random, 1,000 states", "Random, 100,000 states")
    ours = [mdpcli.load("example:cliff"), *(loaded(model) for model in list(models.values())[-2:])]
    learners = {
        algo: {"algo": algo} for algo in ("q", "sarsa", "expected-sarsa", "double-q", "td", "mc")
    }
    learners |= {
        f"{a}, λ = 0.9": {"algo": a, "trace_decay": 0.9}
        for a in ("q", "sarsa", "expected-sarsa", "td")
    }
    for name, flags in learners.items():
        steps = STEPS // 5
        print_row([name, *(millions(learning(m, steps, **flags), steps, 1) for m in ours)])
    rates = []
    for model in ours:
        run = partial(mdpcli.simulate, model, "uniform", episodes=STEPS // 1000, max_steps=1000)
        rates.append(millions(run) * run().mean_steps / 1000)
    print_row(["simulate", *rates])


if __name__ == "__main__":
    main()
