"""Race `mdpcli.solve` against the peers, and check that the values agree.

    python -m benchmarks.solvers [FAMILY[:SIZE[:SEED]]...] [--seed S] [--orders given random]

Each entrant runs in a process of its own, one at a time, on a model that is already built.
"""

import argparse
import multiprocessing
import signal
import statistics
import sys
import time

import numpy as np

import mdpcli
from benchmarks import peers
from benchmarks.assorted import assorted
from benchmarks.common import loaded, print_head, print_row
from benchmarks.families import STANDARD, Model, garnet, renumbered
from benchmarks.other_families import OTHERS

FAMILIES = {family.__name__: family for family in (*STANDARD, *OTHERS, assorted)}
OURS = "mdp"
LONGEST_SOLVE, LONGEST_BUILD = 20.0, 60.0
# The likely winners run first, so that the others can be stopped once they have lost.
FIRST = ("quantecon-mpi", "storm-vi", "quantecon-pi", "storm-discounted")
DEFAULT_PEERS = [
    *FIRST,
    *("quantecon-mpi-k5", "quantecon-mpi-k100", "quantecon-mpi-dense", "quantecon-pi-dense"),
    *("mdplib-vigs", "mdpsolver-mpi"),
]


def _ours(model: Model) -> peers.Solve:
    fresh = loaded(model)

    def solve():
        solution = mdpcli.solve(fresh, tol=peers.EPSILON)
        assert solution.error_bound <= peers.EPSILON
        return lambda: peers.sign(model) * solution.values

    return solve


def _enter(name: str, model: Model, runs: int, cap: float, pipe) -> None:
    build = _ours if name == OURS else peers.PEERS[name]
    times = []
    try:
        signal.setitimer(signal.ITIMER_REAL, LONGEST_BUILD)
        # Imports and compiling are not timed. Ours compiles only for a large model.
        build(model if name == OURS else garnet(20, actions=2, successors=2))()
        for _ in range(runs):
            signal.setitimer(signal.ITIMER_REAL, LONGEST_BUILD)
            solve = build(model)
            signal.setitimer(signal.ITIMER_REAL, cap)
            start = time.perf_counter()
            read = solve()
            times.append(time.perf_counter() - start)
            signal.setitimer(signal.ITIMER_REAL, 0)
            if min(times) > cap / 1.5:
                break
        pipe.send((statistics.median(times), peers.sign(model) * np.ravel(read())))
    except peers.Unsupported:
        pass
    except Exception as error:
        print(f"{name} failed: {error!r:.100}", file=sys.stderr)


def run(name: str, model: Model, runs: int, cap: float):
    """Seconds and values; or None, if the entrant refused the model, failed or ran past `cap`."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("fork").Process(
        target=_enter, args=(name, model, runs, cap, theirs)
    )
    process.start()
    theirs.close()
    try:
        return ours.recv()
    except EOFError:
        return None
    finally:
        process.join()


def race(model: Model, names: list[str], runs: int) -> tuple[str, float, float, float]:
    """The fastest accurate peer and its time; our time and our true error."""
    our_time, our_values = run(OURS, model, 2 * runs - 1, LONGEST_SOLVE)
    # Only a guess, which the reference checks; a close one spares it a factorisation.
    truth, doubt = peers.reference(model, [mdpcli.solve(loaded(model), tol=1e-10).values])
    error = float(np.abs(our_values - truth).max())
    assert error <= peers.EPSILON, f"our values are off by {error}"
    winner, best = "none in time", LONGEST_SOLVE
    for name in names:
        result = run(name, model, runs, min(2 * best + 0.1, LONGEST_SOLVE))
        if result and np.abs(result[1] - truth).max() <= peers.EPSILON + doubt and result[0] < best:
            winner, best = name, result[0]
    return winner, best, our_time, error


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("families", nargs="*", default=[f.__name__ for f in (*STANDARD, *OTHERS)])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--orders", nargs="+", default=["given", "random"])
    parser.add_argument("--peers", nargs="+", default=DEFAULT_PEERS, help="names, or `all`")
    given = parser.parse_args()
    names = list(dict.fromkeys([*FIRST, *peers.PEERS])) if given.peers == ["all"] else given.peers
    print_head("Family", "Order", "Fastest peer", "Peer, s", "mdp, s", "Ratio", "Our error")
    ratios: dict[str, list[float]] = {order: [] for order in given.orders}
    for family in given.families:
        name, *numbers = family.split(":")
        chosen = {"seed": given.seed} | dict(zip(("size", "seed"), map(int, numbers), strict=False))
        model = FAMILIES[name](**chosen)
        for order in given.orders:
            raced = renumbered(model, given.seed) if order == "random" else model
            winner, theirs, ours, error = race(raced, names, given.runs)
            ratios[order].append(theirs / ours)
            print_row(
                [family, order, winner, theirs, ours, f"{theirs / ours:.1f}×", f"{error:.0e}"]
            )
    for order, found in ratios.items():
        print(f"\nGeometric mean, {order} order: {statistics.geometric_mean(found):.1f}×")


if __name__ == "__main__":
    main()
