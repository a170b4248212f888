"""The point-based solver's bounds on a folder of .pomdp files, beside SARSOP's published ones.

python -m benchmarks.pomdps FOLDER [--seconds 4]
"""

import argparse
import time
from pathlib import Path

import mdpcli
from benchmarks.common import print_head, print_row

# SARSOP's bounds at a target gap of 1e-3 or after 8 s, on one core of an AMD EPYC.
SARSOP = {
    "4x4": (3.732, 3.733),
    "loadunload": (4.56267, 4.56331),
    "heavenhell": (8.64099, 8.64188),
    "zmdp-three_state": (20.8263, 20.8271),
    "zmdp-term3": (10.5873, 10.5882),
    "zmdp-test04": (51.6905, 51.6905),
    "network": (293.185, 293.592),
    "hallway": (0.971109, 1.21949),
    "hallway2": (0.274551, 0.926849),
    "tag-avoid": (-6.32662, -1.42311),
    "mit": (0.776127, 0.885363),
    "cit": (0.758074, 0.839946),
    "rocksample_5_4": (32.5234, 38.1933),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=list(SARSOP))
    parser.add_argument("--seconds", type=float, default=4)
    given = parser.parse_args()
    mdpcli.plan(given.folder / "hallway.pomdp", goal="reward", time_limit=1)  # Compiles.
    print_head("File", "Lower", "Upper", "Gap", "SARSOP's gap", "Seconds")
    for name in given.names:
        model, (low, high) = mdpcli.load(given.folder / f"{name}.pomdp"), SARSOP[name]
        start = time.perf_counter()
        plan = mdpcli.plan(model, goal="reward", time_limit=given.seconds)
        taken, bounds = time.perf_counter() - start, (plan.lower_bound, plan.upper_bound)
        assert bounds[0] <= high + 1e-4 and low - 1e-4 <= bounds[1], f"{name}: no overlap"
        print_row([name, *(f"{b:.6g}" for b in bounds), bounds[1] - bounds[0], high - low, taken])


if __name__ == "__main__":
    main()
