"""At discount 1: which cycles gain for ever, and which only break even."""

from typing import NamedTuple

import numpy as np

from mdpcli.model.arrays import Indices, Mask, Numbers
from mdpcli.solving import direct, graph
from mdpcli.solving.advantages import advantages, errors
from mdpcli.solving.core import Core
from mdpcli.solving.elimination import Allowance

_MARGIN = 1e-9


class NeedsFractions(Exception):
    """Rounding hides the sign of a cycle's gain."""


class Cycles(NamedTuple):
    gaining: Mask  # pairs that, in any combination, keep to their states and gain without limit
    potential: Numbers | None  # with cycles that break even: shaping by it makes their rewards 0


def find(core: Core) -> Cycles:
    """Every end component that can gain gets some `gaining` pairs."""
    gaining = np.zeros(core.n_pairs, dtype=bool)
    paying = np.asarray(core.reward > 0, dtype=bool)
    if not paying.any() or not (paying & ~core.may_enter(core.is_terminal)).any():
        return Cycles(gaining, None)
    group, inside = graph.end_components(core, ~gaining)
    pair_group = group[core.pair_state]

    def beside(pairs: Mask) -> Mask:
        """The pairs that share an end component with one of these."""
        return inside & np.isin(pair_group, pair_group[pairs & inside])

    _, costless = graph.end_components(core, beside(paying) & (core.reward >= 0))
    gaining = graph.steered(core, costless, costless & paying)
    while (mixed := beside(paying) & ~beside(gaining)).any():
        found = _mixed(core, mixed)
        if not found.gaining.any():
            return Cycles(gaining, found.potential)
        gaining |= found.gaining
    return Cycles(gaining, None)


def _mixed(core: Core, mixed: Mask) -> Cycles:
    """Let the agent stop anywhere: its best total is finite just when no cycle gains."""
    group, free = graph.end_components(core, mixed & (core.reward == 0))
    merged, origin = core.merging(group, mixed & ~free)
    merged = merged.but(fixed=merged.zeros(merged.n_states))
    margin = 0 if core.exact else _MARGIN * float(merged.size.max())

    # In floats, a cycle must gain even when handicapped, or lose even when helped.
    values, cycle = _stopping(merged.but(reward=merged.reward + margin))
    if cycle.any() and margin:
        values, cycle = _stopping(merged.but(reward=merged.reward - margin))
    found, _, _ = advantages(merged, values)
    error = 0 if core.exact else errors(merged, found)
    if margin and not ((found.gain > error)[cycle] if cycle.any() else found.gain < -error).all():
        raise NeedsFractions
    gaining = np.zeros(core.n_pairs, dtype=bool)
    if cycle.any():
        gaining[origin[cycle]] = True
        return Cycles(graph.steered(core, free, gaining), None)
    breaks_even = graph.end_components(merged, found.gain == 0)[1].any()
    return Cycles(gaining, values[group] if breaks_even else None)


def _stopping(core: Core) -> tuple[Numbers, Mask]:
    """The best totals; or the pairs of a gaining cycle, with values on which each of them gains."""
    stoppable, origin = core.with_stops(~core.is_terminal)
    choice: Indices = np.where(stoppable.is_terminal, -1, stoppable.first_pair[1:].astype(int) - 1)
    cycle = np.zeros(core.n_pairs, dtype=bool)
    for values, trapped in direct.improvements(stoppable, choice, Allowance()):  # noqa: B007
        if trapped is not None:
            _, circling = graph.end_components(stoppable, stoppable.marking(choice[trapped]))
            cycle[origin[circling]] = True
            break
    return values[:-1], cycle
