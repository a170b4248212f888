"""The optimum as a linear program, by SciPy's HiGHS."""

from typing import Any

import numpy as np

from mdpcli import messages
from mdpcli.model.arrays import Numbers
from mdpcli.solving.core import Core


def least_values(core: Core) -> Numbers | None:
    """The least values that no backup raises. They are only as good as HiGHS's tolerances."""
    from scipy import optimize, sparse

    shape = (core.n_pairs, core.n_states)
    entries = (
        core.probability,
        core.next_state.astype(np.int64),
        core.first_outcome.astype(np.int64),
    )
    own = np.ones(core.n_pairs), core.pair_state.astype(np.int64), np.arange(core.n_pairs + 1)
    matrix: Any = core.gamma * sparse.csr_array(entries, shape, copy=True) - sparse.csr_array(
        own, shape
    )
    # HiGHS takes amounts past 1e20 as infinite, and its tolerances are absolute.
    scale = max(np.abs(core.reward).max(initial=0), np.abs(core.fixed).max()) or 1.0
    bounds: Any = np.where(
        core.is_terminal[:, None], core.fixed[:, None] / scale, [-np.inf, np.inf]
    )
    messages.progress("Solving the linear program")
    answer = optimize.linprog(
        np.ones(core.n_states), matrix, -core.reward / scale, bounds=bounds, method="highs"
    )
    if answer.x is None:
        messages.remark("HiGHS found these numbers too extreme, so policy iteration took over.")
        return None
    return np.where(core.is_terminal, core.fixed, answer.x * scale)
