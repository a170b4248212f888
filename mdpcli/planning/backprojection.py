"""From where one action may reach a set of states, and from where it must."""

from typing import NamedTuple

import numpy as np

from mdpcli.model.arrays import Mask, reduce_runs
from mdpcli.model.model import Model


class Backprojection(NamedTuple):
    weak: Mask  # (states,) some outcome lies in the targets
    strong: Mask  # every outcome does


def backprojection(model: Model, targets: Mask, action: int | None) -> Backprojection:
    """Under one action, or with None under some action. A terminal state stays put."""
    inside, taken = targets[model.next_state], (model.pair_action == action) | (action is None)

    def states(rule: np.ufunc) -> Mask:
        pairs = reduce_runs(rule, inside, model.first_outcome, False) & taken
        return np.asarray(
            reduce_runs(np.logical_or, pairs, model.first_pair, False)
            | (model.is_terminal & targets)
        )

    return Backprojection(states(np.logical_or), states(np.logical_and))
