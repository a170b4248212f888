"""At discount 1, the states that can win the top prize for certain, however long that takes."""

from typing import NamedTuple

import numpy as np

from mdpcli.model.arrays import Mask, reduce_runs
from mdpcli.solving import graph
from mdpcli.solving.core import Core


class Certainty(NamedTuple):
    pairs: Mask  # any combination of these wins
    prize: float
    error: float


def certainty(core: Core) -> Certainty | None:
    """Found from the graph, in a repaired model where only the step that ends a run can gain."""
    ends = core.probability * core.is_terminal[core.next_state]
    chance = reduce_runs(np.add, ends, core.first_outcome, 0)
    ending, gains = chance > 0, ends * core.fixed[core.next_state]
    if not ending.any() or (core.reward[~ending] > 0).any():
        return None
    # What a pair would earn in all, if it were repeated until it ended the run.
    worth = (core.reward + reduce_runs(np.add, gains, core.first_outcome, 0))[ending] / chance[
        ending
    ]
    size = (core.size + reduce_runs(np.add, np.abs(gains), core.first_outcome, 0))[ending]
    errors = core.unit * (4.0 * np.diff(core.first_outcome)[ending] + 24) * size / chance[ending]
    prize, error = float(worth.max()), float((worth + errors).max() - worth.max())
    lossless = core.size == 0
    lossless[ending] = worth - errors >= prize - 2 * error
    # The repair left no free loop, so a run that keeps to lossless pairs must end.
    pairs = graph.keeping_to(core, lossless)
    return Certainty(pairs, prize, 2 * error) if (pairs & ~ending).any() else None
