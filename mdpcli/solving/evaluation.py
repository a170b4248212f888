"""A large policy's values, by the cheapest means that works for its shape."""

import math
from enum import Enum, auto
from functools import cached_property

import numpy as np

from mdpcli.model.arrays import INDEX, Indices, Numbers
from mdpcli.solving.chain import Chain
from mdpcli.solving.core import Core
from mdpcli.solving.elimination import Allowance, TooCostly, eliminate
from mdpcli.solving.factors import Factors
from mdpcli.solving.links import Links, banded_order, is_narrow, is_scattered, search

_MOST_ITERATIONS = 400
_MOST_ELIMINATION, _MOST_AT_A_STRETCH = 60, 8  # in sweeps


class _Means(Enum):
    # Where cycles are everywhere, the states' own order is as good as any, and far cheaper.
    OWN_ORDER = auto()
    # With successors first, an incomplete factorisation is exact on trees and acyclic parts.
    DEPTH_FIRST_BRIEFLY = auto()
    DEPTH_FIRST = auto()
    # Along lines, elimination fills in little.
    ELIMINATION = auto()
    FACTORISATION = auto()


class Evaluator:
    """Evaluates one policy after another, and moves on to dearer means when one falls short."""

    def __init__(self, core: Core, chain: Chain) -> None:
        self._core, self._factors = core, Factors(core)
        self.is_narrow = is_narrow(chain.links)
        # Undiscounted, runs may be so long that only elimination keeps the digits.
        first = [_Means.DEPTH_FIRST_BRIEFLY] * bool(core.leak) + [_Means.ELIMINATION]
        self._ladder = first if self.is_narrow else [_Means.OWN_ORDER]
        self._ladder += [_Means.DEPTH_FIRST, _Means.FACTORISATION]
        self._strictness = 1.0
        # Elimination costs several times as much if it must first find an order, and then jump about.
        self._dearness = 4 if self.is_narrow and is_scattered(chain.links) else 1

    @property
    def method(self) -> str:
        direct = self._ladder[0] in (_Means.ELIMINATION, _Means.FACTORISATION)
        return "sparse factorisation" if direct else "Krylov evaluation"

    @cached_property
    def _backwards(self) -> Indices:
        # Backwards, since the state that all others can return to is most often the first.
        return np.arange(self._core.n_states, dtype=INDEX)[::-1].copy()

    @cached_property
    def _along_lines(self) -> Indices:
        links = Links.of(self._core)
        return banded_order(links)[::-1].copy() if is_scattered(links) else self._backwards

    def distrust(self) -> None:
        """Hear that a correction left more than it claimed: uneven pivots can hide a residual."""
        self._strictness /= 100
        if self._strictness < 1e-9:
            self._ladder = [_Means.FACTORISATION]

    def correct(self, chain: Chain, values: Numbers, reduction: float) -> None:
        """Move `values` towards the policy's own, until the residual is `reduction` of what it was."""
        reduction = max(reduction * self._strictness, 1e-13)
        while not self._corrects(self._ladder[0], chain, values, reduction):
            self._ladder.pop(0)

    def _corrects(self, means: _Means, chain: Chain, values: Numbers, reduction: float) -> bool:
        if means is _Means.ELIMINATION:
            work = self._core.policy_work
            allowance = Allowance(_MOST_AT_A_STRETCH * work, _MOST_ELIMINATION * work / len(values))
            try:
                values[:] = eliminate(self._core, chain.pair, allowance, self._along_lines)
            except TooCostly:
                return False
            return True
        digits = -math.log10(reduction)
        limits = {
            _Means.OWN_ORDER: round(8 + 6 * digits),
            _Means.DEPTH_FIRST_BRIEFLY: round(12 + 3 * digits) * self._dearness,
            _Means.DEPTH_FIRST: _MOST_ITERATIONS,
        }
        order = self._backwards if means is _Means.OWN_ORDER else search(chain.links).order
        return self._factors.correct(chain, values, order, reduction, limits.get(means))
