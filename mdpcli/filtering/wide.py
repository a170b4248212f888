"""Probabilities that cannot underflow: a mantissa, times TINY to the power of a whole `level`.

Logarithms would do too, but are slower and lose digits as they grow. With fractions `tiny` is 0,
and every level stays 0.
"""

import math
from typing import Any

import numpy as np

from mdpcli.jit import helper
from mdpcli.model.arrays import Indices, Numbers, is_exact

TINY = 2.0**-256
SMALLEST = 5e-324


@helper()
def rescaled(mantissa: Any, level: int, tiny: Any) -> tuple[Any, int]:
    """The same positive number, with its mantissa between `tiny` and 1 unless it is more than 1."""
    while mantissa < tiny:
        mantissa, level = mantissa / tiny, level + 1
    while mantissa > 1 and level > 0:
        mantissa, level = mantissa * tiny, level - 1
    return mantissa, level


@helper()
def times(mantissa: Any, level: int, factor: Any, tiny: Any) -> tuple[Any, int]:
    """The product with a positive float of any size."""
    product = mantissa * factor
    if product >= tiny:
        return product, level
    return rescaled(mantissa / tiny / tiny * factor, level + 2, tiny)


@helper()
def plus(mantissa: Any, level: int, other: Any, other_level: int, tiny: Any) -> tuple[Any, int]:
    if level == other_level:
        return mantissa + other, level
    if mantissa == 0 or other_level < level - 1:
        return other, other_level
    if other_level < level:
        return other + mantissa * tiny, other_level
    return mantissa + other * tiny if other_level == level + 1 else mantissa, level


@helper()
def narrowed(mantissa: Any, level: int, tiny: Any) -> Any:
    """As an ordinary number, which may underflow."""
    for _ in range(min(level, 6)):
        mantissa *= tiny
    for _ in range(min(-level, 6)):
        mantissa /= tiny
    return mantissa


def as_numbers(mantissas: Numbers, levels: Indices) -> Numbers:
    """What is possible stays above 0, however unlikely it is."""
    if is_exact(mantissas) or not levels.any():
        return mantissas
    return np.asarray(np.maximum(np.ldexp(mantissas, -256 * levels.clip(max=8)), SMALLEST))


def logarithm(mantissa: Any, level: int) -> float:
    top, bottom = mantissa.as_integer_ratio()
    log = math.log(mantissa) if float(mantissa) > 1e-300 else math.log(top) - math.log(bottom)
    return log + level * math.log(TINY)
