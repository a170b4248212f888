"""All that a formula can do: each operation on fractions, and on arrays of floats.

On arrays a fault is a NaN, which spreads to the result unless a branch leaves it behind. Results
within rounding of each other, or of a whole number, count as equal, as they would in fractions.
"""

import ast
import math
import operator
from collections.abc import Callable
from fractions import Fraction
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

MOST_BITS = 20_000
_ROUNDING = 2.0**-46


class Operation(NamedTuple):
    scalar: Callable[..., Any]
    array: Callable[..., Any]
    arguments: range = range(1, 2)


def bits(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


def _power(base: Fraction, exponent: Fraction) -> Any:
    small = abs(exponent) * bits(base) <= MOST_BITS or abs(base) in (0, 1)
    return base**exponent if small and exponent.denominator == 1 else math.pow(base, exponent)


def spoiled(result: Any, *inputs: Any) -> Any:
    """`result`, with a NaN wherever an input has one."""
    for value in inputs:
        if (faults := np.isnan(value)).any():
            result = np.where(faults, np.nan, result)
    return np.asarray(result, dtype=float)


def _divided(top: Any, bottom: Any) -> Any:
    return top / np.where(bottom == 0, np.nan, bottom)


def _snapped(value: Any) -> Any:
    whole = np.rint(value)
    return np.where(np.abs(value - whole) <= _ROUNDING * np.abs(whole), whole, value)


def _floor_divided(top: Any, bottom: Any) -> Any:
    return np.floor(_snapped(_divided(top, bottom)))


def _remainder(top: Any, bottom: Any) -> Any:
    ratio = _snapped(_divided(top, bottom))
    return spoiled(np.where(ratio == np.rint(ratio), 0, np.mod(top, bottom)), ratio)


def _array_power(base: Any, exponent: Any) -> Any:
    return spoiled(np.where((base == 0) & (exponent < 0), np.nan, base**exponent), base, exponent)


def _comparison(compare: Callable[[Any, Any], Any]) -> Operation:
    def array(left: Any, right: Any) -> Any:
        gap = left - right
        return spoiled(compare(gap * (np.abs(gap) >= _ROUNDING * np.abs(right)), 0), gap)

    return Operation(compare, array)


def _logarithm(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda value: function(np.where(value > 0, value, np.nan))


OPERATORS: dict[type, Operation] = {
    ast.Add: Operation(operator.add, np.add),
    ast.Sub: Operation(operator.sub, np.subtract),
    ast.Mult: Operation(operator.mul, np.multiply),
    ast.Div: Operation(operator.truediv, _divided),
    ast.FloorDiv: Operation(operator.floordiv, _floor_divided),
    ast.Mod: Operation(operator.mod, _remainder),
    ast.Pow: Operation(_power, _array_power),
    ast.USub: Operation(operator.neg, np.negative),
    ast.UAdd: Operation(operator.pos, np.positive),
    ast.Not: Operation(operator.not_, lambda value: spoiled(value == 0, value)),
    ast.Eq: _comparison(operator.eq),
    ast.NotEq: _comparison(operator.ne),
    ast.Lt: _comparison(operator.lt),
    ast.LtE: _comparison(operator.le),
    ast.Gt: _comparison(operator.gt),
    ast.GtE: _comparison(operator.ge),
}
FUNCTIONS: dict[str, Operation] = {
    "min": Operation(min, lambda *values: reduce(np.minimum, values), range(2, 100)),
    "max": Operation(max, lambda *values: reduce(np.maximum, values), range(2, 100)),
    "abs": Operation(abs, np.abs),
    "sign": Operation(lambda value: (value > 0) - (value < 0), np.sign),
    "clip": Operation(lambda value, low, high: min(max(value, low), high), np.clip, range(3, 4)),
    "floor": Operation(math.floor, lambda value: np.floor(_snapped(value))),
    "ceil": Operation(math.ceil, lambda value: np.ceil(_snapped(value))),
    "round": Operation(round, lambda value: np.rint(_snapped(2 * value) / 2)),
    "log": Operation(math.log, _logarithm(np.log)),
    "log2": Operation(math.log2, _logarithm(np.log2)),
    "log10": Operation(math.log10, _logarithm(np.log10)),
    "atan2": Operation(math.atan2, np.arctan2, range(2, 3)),
    "hypot": Operation(math.hypot, np.hypot, range(2, 3)),
    **{
        name: Operation(getattr(math, name), getattr(np, name))
        for name in (
            "sqrt",
            "exp",
            "sin",
            "cos",
            "tan",
            "asin",
            "acos",
            "atan",
            "sinh",
            "cosh",
            "tanh",
        )
    },
}
