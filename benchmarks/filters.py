"""Steps a second of the Bayes filter, against hmmlearn and a NumPy loop; and set-valued search."""

import json
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from hmmlearn.hmm import CategoricalHMM

import mdpcli
from benchmarks.common import print_head, print_row, seconds

READINGS = 8


def problem(text: str, **rows) -> mdpcli.Model:
    with tempfile.TemporaryDirectory() as folder:
        if rows:
            np.savez(Path(folder, "rows.npz"), **rows)
        Path(folder, "problem.yaml").write_text(text)
        return mdpcli.load(Path(folder, "problem.yaml"))


def hidden_chain(states: int, successors: int, steps: int):
    """A random chain with a noisy sensor: the model, its sensor and rows, and a history."""
    rng = np.random.default_rng(states)
    state = np.arange(states).repeat(successors)
    reached = (state + np.tile(rng.permutation(states)[:successors], states)) % states
    moves = rng.dirichlet(np.ones(successors), states).ravel()
    sensor = rng.dirichlet(np.ones(READINGS), states)
    readings = {
        "observations": list(range(READINGS)),
        "sensor": {name: dict(enumerate(row)) for name, row in enumerate(sensor.tolist())},
    }
    text = json.dumps({"transitions": "rows.npz", **readings})
    model = problem(text, state=state, action=0 * state, next=reached, probability=moves)
    seen = rng.integers(0, READINGS, steps, dtype=np.int32)
    return model, sensor, (moves, (state, reached)), mdpcli.History(0 * seen, seen)


def numpy_loop(moves, sensor, seen) -> float:
    belief, log_likelihood, columns = np.full(len(moves), 1 / len(moves)), 0.0, sensor.T.copy()
    for reading in seen:
        belief = belief @ moves * columns[reading]
        total = belief.sum()
        belief /= total
        log_likelihood += np.log(total)
    return log_likelihood


def hmmlearn(moves, sensor, seen, implementation: str) -> float:
    hmm = CategoricalHMM(len(moves), implementation=implementation)
    hmm.startprob_, hmm.transmat_, hmm.emissionprob_ = moves.mean(axis=0), moves, sensor
    return hmm.score(seen[:, None])


def race_dense(states: int, steps: int, peers: dict) -> None:
    model, sensor, (chances, places), history = hidden_chain(states, states, steps)
    moves = np.zeros((states, states))
    moves[places] = chances
    ours = partial(mdpcli.belief, model, history=history, final=True)
    our_time = seconds(ours)
    for name, peer in peers.items():
        theirs = partial(peer, moves, sensor, history.observation)
        assert np.isclose(theirs(), ours().log_likelihood, rtol=1e-9)
        their_time = seconds(theirs)
        rates = f"{steps / their_time:,.0f}", f"{steps / our_time:,.0f}"
        print_row([f"{states:,} dense", name, *rates, f"{their_time / our_time:.1f}×"])


def slowly_resetting_automaton(states: int) -> mdpcli.Model:
    """Černý's automaton: the shortest plan that localises it passes through nearly every set."""
    rows = {s: {"turn": (s + 1) % states, "merge": s or 1} for s in range(states)}
    return problem(json.dumps({"transitions": rows}))


def main() -> None:
    print_head("States", "Peer", "Peer, steps/s", "mdp, steps/s", "Ratio")
    modes = {f"hmmlearn, {m}": partial(hmmlearn, implementation=m) for m in ("scaling", "log")}
    race_dense(16, 1_000_000, modes)
    race_dense(1000, 5000, {"NumPy loop": numpy_loop})

    print_head("States, 4 successors each", "ns a transition")
    for states in (1000, 10_000, 100_000):
        steps = 20_000_000 // states
        model, *_, history = hidden_chain(states, 4, steps)
        taken = seconds(partial(mdpcli.belief, model, history=history, final=True))
        print_row([f"{states:,}", taken / (4 * states * steps) * 1e9])

    print_head("Set-valued search", "Sets", "Sets a second")
    for states in (18, 21):
        search = partial(
            mdpcli.plan, slowly_resetting_automaton(states), goal="localize", mode="set"
        )
        sets = search().information_states
        print_row(
            [f"Černý automaton, {states} states", f"{sets:,}", f"{sets / seconds(search):,.0f}"]
        )


if __name__ == "__main__":
    main()
