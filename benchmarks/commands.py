"""Every command as a whole process and through the API: small, large, and ten times the large.

python -m benchmarks.commands [NAME...]
"""

import json
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np

import mdpcli
from benchmarks.common import print_head, print_row, write_problem
from benchmarks.families import garnet

MDP = str(Path(sys.executable).with_name("mdp"))
ASSIGNMENT = Path(__file__).parents[1] / "problems" / "assignment"
LARGE = 100_000
LONG = 10  # seconds, beside which imports do not count

# A command, its arguments, and its flags as the API takes them.
Call = tuple[str, list[str], dict]

SMALL: dict[str, Call] = {
    "check": ("check", ["example:grid"], {}),
    "solve, table": ("solve", ["example:grid"], {}),
    "solve, JSON": ("solve", ["example:grid"], {"format": "json"}),
    "solve, system": ("solve", ["example:gambler"], {}),
    "evaluate": ("evaluate", ["example:grid"], {"policy": "uniform"}),
    "learn": ("learn", ["example:grid"], {"episodes": 100}),
    "simulate": ("simulate", ["example:grid"], {"policy": "optimal", "episodes": 100}),
    "belief": ("belief", ["example:umbrella"], {"steps": "umbrella umbrella"}),
    "plan": ("plan", ["example:vacuum"], {"goal": "localize", "mode": "set"}),
    "convert": ("convert", ["example:racing", "racing.mdp"], {}),
    "verify": ("verify", ["example:grid", "small.json"], {}),
    "grade": ("grade", ["rubric.yaml", "submissions/s01.yaml"], {}),
    "sweep": ("sweep", ["solve", "example:grid"], {"vary": {"discount": "0.5,0.9,1"}}),
}


def written(name: str, text: str) -> str:
    Path(name).write_text(text)
    return name


def table(states: int) -> str:
    """A nested YAML table of 3 actions and 3 outcomes: about 0.2 kB a state."""
    reached = np.random.default_rng(0).integers(0, states - 2, (states, 3)).tolist()
    lines = ["discount: 0.9", "transitions:"]
    for state, row in enumerate(reached):
        lines.append(f"  s{state}:")
        lines += [
            f"    a{a}: {{s{n}: 0.25, s{n + 1}: 0.25, s{n + 2}: 0.5}}" for a, n in enumerate(row)
        ]
    lines += ["rewards:", *(f"  s{s}: {{a0: {s % 7}, a1: 2.5, a2: -1}}" for s in range(states))]
    return written("table.yaml", "\n".join(lines))


def grid(states: int, slip: float) -> str:
    side = round(states**0.5)
    rows = "\n".join(["." * side] * (side - 1) + ["." * (side - 1) + "G"])
    cells = {"map": rows, "slip": slip, "cost": 1, "cells": {"G": {"terminal": 0}}}
    return written(f"grid-{side}.yaml", json.dumps({"discount": 1, "grid": cells}))


def submissions(count: int) -> list[str]:
    """Copies of the samples, with a roster that gives them two variants."""
    written("roster.csv", "student,fast\n" + "".join(f"{n},{2 + n % 2}\n" for n in range(count)))
    samples = sorted(Path("submissions").iterdir())[:3]
    return [shutil.copy(samples[n % 3], f"{n}{samples[n % 3].suffix}") for n in range(count)]


def large(size: int) -> dict[str, Call]:
    """`size` counts states or steps; the names give the inputs at the smaller size."""
    rows = str(write_problem(garnet(size, actions=2, successors=3), Path()))
    Path("large.json").write_bytes(mdpcli.solve(rows).render("json"))
    history = written("history.csv", "action,observation\n" + ",umbrella\n" * size)
    as_json, car = {"format": "json"}, {"set": {"points": round(size**0.5)}}
    walks, steps = {"policy": "optimal", "episodes": size}, {"history": history, **as_json}
    search = {"goal": "reach", "mode": "set", "target": "r0c0", "start": "r9c9"}
    discounts = {"vary": {"discount": f"0:0.99:{1000 / size}"}}
    return {
        "check: a table of 6 MB": ("check", [table(size * 3 // 10)], {}),
        "check: a system of 100,000 states": ("check", ["example:mountain-car"], car),
        "solve: a grid of 100,000 cells": ("solve", [grid(size, 0.2)], as_json),
        "solve: rows of 100,000 states": ("solve", [rows], as_json),
        "evaluate: the same rows": ("evaluate", [rows], {"policy": "uniform", **as_json}),
        "convert: the same rows to CSV": ("convert", [rows, "converted.csv"], {}),
        "verify: the same rows": ("verify", [rows, "large.json"], {}),
        "learn: 10 million steps": ("learn", ["example:cliff"], {"total_steps": 100 * size}),
        "simulate: 100,000 episodes": ("simulate", ["example:grid"], walks),
        "belief: 100,000 steps": ("belief", ["example:umbrella"], steps),
        "plan: sets among 1,000 cells": ("plan", [grid(size // 100, 0)], search),
        "grade: 1,000 submissions": ("grade", ["rubric.yaml", *submissions(size // 100)], {}),
        "sweep: 100 solves": ("sweep", ["solve", "example:grid"], discounts),
    }


def process(words: list[str]) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    start = time.perf_counter()
    child = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, f"{words} failed"
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def typed(value: object) -> str:
    return "{}={}".format(*next(iter(value.items()))) if isinstance(value, dict) else str(value)


def shown(result: object, format: str) -> bytes:
    return b"" if isinstance(result, list) else result.render(format)


def command_line(call: Call) -> list[str]:
    command, arguments, flags = call
    options = [f"--{flag.replace('_', '-')}={typed(value)}" for flag, value in flags.items()]
    return [MDP, command, *arguments, *options]


def through_the_api(call: Call) -> float:
    """Seconds, with the reading and the output."""
    command, arguments, flags = call
    keywords = {flag: value for flag, value in flags.items() if flag != "format"}
    start = time.perf_counter()
    shown(getattr(mdpcli, command)(*arguments, **keywords), flags.get("format", "table"))
    return time.perf_counter() - start


def in_a_copy(work: Callable[[], object]) -> object:
    """A child's peak memory starts from its parent's, so this process must stay small."""
    ours, theirs = multiprocessing.Pipe()
    copy = multiprocessing.get_context("fork").Process(target=lambda: theirs.send(work()))
    copy.start()
    theirs.close()
    answer = ours.recv()
    copy.join()
    return answer


def timings(call: Call) -> tuple[float, float, float]:
    """The process's seconds and megabytes, and the API's seconds once its imports are done."""

    def warmed() -> float:
        first = through_the_api(call)
        return through_the_api(call) if first < LONG else first

    api = in_a_copy(warmed)
    return *process(command_line(call)), api


def main() -> None:
    def wanted(name: str) -> bool:
        return not sys.argv[1:] or any(word in name for word in sys.argv[1:])

    shutil.copytree(ASSIGNMENT, ".", dirs_exist_ok=True)
    process([MDP, "solve", "example:grid", "--output", "small.json"])
    print_head("Textbook size", "Process, s", "× `import numpy`", "API, s")
    for name in filter(wanted, SMALL):
        both = [sys.executable, "-c", "import numpy"], command_line(SMALL[name])
        baseline, whole = np.median([[process(words)[0] for words in both] for _ in range(11)], 0)
        print_row([name, whole, f"{whole / baseline:.1f}×", timings(SMALL[name])[2]])

    sizes = {}
    for size in (LARGE, 10 * LARGE):
        with chdir(shutil.copytree(ASSIGNMENT, str(size))):
            sizes[str(size)] = in_a_copy(partial(large, size))
    print_head("Large", "Process, s", "MB", "API, s", "10×: process, s", "MB", "API, s")
    for name in filter(wanted, sizes[str(LARGE)]):
        figures = []
        for folder, calls in sizes.items():
            with chdir(folder):
                figures += timings(calls[name])
        print_row([name, *(round(x) if x >= 100 else x for x in figures)])

    load = f"import yaml; yaml.load(open({table(30_000)!r}), yaml.CSafeLoader)"
    theirs, ours = process([sys.executable, "-c", load]), process([MDP, "check", "table.yaml"])
    print(f"\nOn 6 MB, CSafeLoader takes {theirs[0]:.2f} s and `mdp check` {ours[0]:.2f} s.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        main()
