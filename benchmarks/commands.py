"""Every command as a whole process and through the API: small, large, and ten times the large.

python -m benchmarks.commands [NAME...]
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import mdpcli
from benchmarks.common import print_head, print_row, seconds, write_problem
from benchmarks.families import garnet

MDP = str(Path(sys.executable).with_name("mdp"))
ASSIGNMENT = Path(__file__).parents[1] / "problems" / "assignment"
LARGE = 100_000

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


def grid(states: int) -> str:
    side = round(states**0.5)
    rows = "\n".join(["." * side] * (side - 1) + ["." * (side - 1) + "G"])
    cells = {"map": rows, "slip": 0.2, "cost": 1, "cells": {"G": {"terminal": 0}}}
    return written("grid.yaml", json.dumps({"discount": 1, "grid": cells}))


def submissions(count: int) -> str:
    Path("class").mkdir(exist_ok=True)
    samples = sorted(Path("submissions").glob("*.yaml"))
    for number in range(count):
        shutil.copy(samples[number % len(samples)], f"class/{number}.yaml")
    return "class"


def large(size: int) -> Iterator[tuple[str, Call]]:
    """`size` counts states or steps; the names give the inputs at the smaller size."""
    rows = str(write_problem(garnet(size, actions=2, successors=3), Path()))
    as_json = {"format": "json"}
    yield "check: a table of 6 MB", ("check", [table(size * 3 // 10)], {})
    flags = {"set": {"points": round(size**0.5)}}
    yield "check: a system of 100,000 states", ("check", ["example:mountain-car"], flags)
    yield "solve: a grid of 100,000 cells", ("solve", [grid(size)], as_json)
    yield "solve: rows of 100,000 states", ("solve", [rows], as_json)
    yield "evaluate: the same rows", ("evaluate", [rows], {"policy": "uniform", **as_json})
    yield "convert: the same rows to CSV", ("convert", [rows, "converted.csv"], {})
    Path("large.json").write_bytes(mdpcli.solve(rows).render("json"))
    yield "verify: the same rows", ("verify", [rows, "large.json"], {})
    yield "learn: 10 million steps", ("learn", ["example:cliff"], {"total_steps": 100 * size})
    flags = {"policy": "optimal", "episodes": size}
    yield "simulate: 100,000 episodes", ("simulate", ["example:grid"], flags)
    history = written("history.csv", "action,observation\n" + ",umbrella\n" * size)
    flags = {"history": history, **as_json}
    yield "belief: 100,000 steps", ("belief", ["example:umbrella"], flags)
    flags = {"goal": "reach", "mode": "set", "target": "r0c0"}
    yield "plan: a known start among 1,000 cells", ("plan", [grid(size // 100)], flags)
    yield "grade: 1,000 submissions", ("grade", ["rubric.yaml", submissions(size // 100)], {})
    flags = {"vary": {"discount": f"0:0.99:{1000 / size}"}}
    yield "sweep: 100 solves", ("sweep", ["solve", "example:grid"], flags)


def process(words: list[str], runs: int) -> tuple[float, float]:
    """Median seconds, and peak megabytes."""
    times = []
    for _ in range(runs + 1):
        start = time.perf_counter()
        child = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        times.append(time.perf_counter() - start)
        assert status == 0, f"{words} failed"
    return statistics.median(times[1:]), usage.ru_maxrss / 1024


def typed(value: object) -> str:
    return "{}={}".format(*next(iter(value.items()))) if isinstance(value, dict) else str(value)


def shown(result: object, format: str) -> bytes:
    return b"" if isinstance(result, list) else result.render(format)


def timings(call: Call, runs: int) -> tuple[float, float, float]:
    """The process's seconds and megabytes, and the API's seconds; output included in both."""
    command, arguments, flags = call
    options = [f"--{flag.replace('_', '-')}={typed(value)}" for flag, value in flags.items()]
    keywords = {flag: value for flag, value in flags.items() if flag != "format"}
    work = partial(getattr(mdpcli, command), *arguments, **keywords)
    api = seconds(lambda: shown(work(), flags.get("format", "table")), runs)
    return *process([MDP, command, *arguments, *options], runs), api


def main() -> None:
    def wanted(name: str) -> bool:
        return not sys.argv[1:] or any(word in name for word in sys.argv[1:])

    shutil.copytree(ASSIGNMENT, ".", dirs_exist_ok=True)
    Path("small.json").write_bytes(mdpcli.solve("example:grid").render("json"))
    print_head("Textbook size", "Process, s", "× `import numpy`", "API, s")
    for name in filter(wanted, SMALL):
        baseline, _ = process([sys.executable, "-c", "import numpy"], 9)
        whole, _, api = timings(SMALL[name], 9)
        print_row([name, whole, f"{whole / baseline:.1f}×", api])

    first = {name: timings(call, 1) for name, call in large(LARGE) if wanted(name)}
    print_head("Large", "Process, s", "MB", "API, s", "10×: process, s", "MB", "API, s")
    for name, call in large(10 * LARGE):
        if wanted(name):
            both = (*first[name], *timings(call, 1))
            print_row([name, *(round(x) if x >= 100 else x for x in both)])

    load = f"import yaml; yaml.load(open({table(30_000)!r}), yaml.CSafeLoader)"
    theirs, ours = (
        process([sys.executable, "-c", load], 1),
        process([MDP, "check", "table.yaml"], 3),
    )
    print(f"\nOn 6 MB, CSafeLoader takes {theirs[0]:.2f} s and `mdp check` {ours[0]:.2f} s.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
