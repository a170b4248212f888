"""A policy's values by sparse elimination, in floats or in fractions.

A pivot is summed from what leaves its state, never found by subtraction (the method of
Grassmann, Taksar and Heyman), so rare exits and mixed scales cost no accuracy.
"""

import heapq
import math
from fractions import Fraction
from typing import Any

import numpy as np

from mdpcli import messages
from mdpcli.model.arrays import Indices, Numbers
from mdpcli.solving import graph
from mdpcli.solving.core import Core


class TooCostly(Exception):
    """The fractions have grown past the allowance."""


class Allowance:
    """How much arithmetic is left, in operations on small fractions."""

    def __init__(self, operations: float = math.inf) -> None:
        self._left = operations

    def spend(self, operations: int, sample: Any = None) -> None:
        bits = sample.denominator.bit_length() if isinstance(sample, Fraction) else 0
        self._left -= operations * (1 + (bits / 500) ** 1.5)
        if self._left < 0:
            raise TooCostly


def eliminate(core: Core, choice: Indices, allowance: Allowance) -> Numbers:
    """The values of a policy that is discounted, or that surely ends."""
    order = graph.search(core, choice).order
    position = np.argsort(order)
    offsets, chosen = core.first_outcome.tolist(), choice.tolist()
    # Row i reads: value = gain + the sum of weight * a later value; `gone` is the weight left over.
    rows: list[tuple[Any, Any, dict[int, Any]]] = []
    for index, state in enumerate(order.tolist()):
        pair = chosen[state]
        if pair < 0:
            rows.append((core.fixed.item(state), 1, {}))
            continue
        outcomes = slice(offsets[pair], offsets[pair + 1])
        row: dict[int, Any] = {}
        targets = position[core.next_state[outcomes]].tolist()
        for target, chance in zip(targets, core.probability[outcomes].tolist(), strict=True):
            row[target] = row.get(target, 0) + core.gamma * chance
        rows.append(_reduced(index, core.reward.item(pair), core.leak, row, rows, allowance))
        if index % 64 == 63:
            messages.progress("Eliminating states", index / len(order))

    solved: list[Any] = [None] * len(rows)
    for index in reversed(range(len(rows))):
        gain, _, row = rows[index]
        solved[index] = gain + sum(weight * solved[later] for later, weight in row.items())
    return np.array(solved, dtype=core.reward.dtype)[position]


def _reduced(
    index: int,
    gain: Any,
    gone: Any,
    row: dict[int, Any],
    rows: list[tuple[Any, Any, dict[int, Any]]],
    allowance: Allowance,
) -> tuple[Any, Any, dict[int, Any]]:
    """Substitute the earlier rows into this one, and solve it for its own state."""
    earlier = sorted(target for target in row if target < index)
    while earlier:
        nearest = heapq.heappop(earlier)
        weight = row.pop(nearest)
        its_gain, its_gone, its_row = rows[nearest]
        gain, gone = gain + weight * its_gain, gone + weight * its_gone
        allowance.spend(len(its_row) + 2, gain or gone)
        for target, share in its_row.items():
            if target in row:
                row[target] += weight * share
            else:
                row[target] = weight * share
                if target < index:
                    heapq.heappush(earlier, target)
    row.pop(index, None)
    pivot = (gone + sum(row.values())) or math.nan  # 0 only by underflow
    return gain / pivot, gone / pivot, {target: weight / pivot for target, weight in row.items()}
