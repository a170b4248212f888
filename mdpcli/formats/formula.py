"""Formulas as data: a checked subset of Python's expressions, evaluated in fractions."""

import ast
import math
import operator
import warnings
from collections.abc import Callable, Mapping
from fractions import Fraction
from itertools import pairwise
from typing import Any

from mdpcli.errors import InputError, quoted, suggestion

MOST_CHARACTERS = 2000
MOST_DEPTH = 100
MOST_BITS = 20_000


def _power(base: Fraction, exponent: Fraction) -> Any:
    if abs(exponent) * _bits(base) > MOST_BITS and abs(base) not in (0, 1):
        return math.pow(base, exponent)
    return base**exponent if exponent.denominator == 1 else math.pow(base, exponent)


def _bits(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Not: operator.not_,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "min": min,
    "max": max,
    "abs": abs,
    "clip": lambda value, low, high: min(max(value, low), high),
    **{
        name: getattr(math, name)
        for name in ("floor", "ceil", "sqrt", "exp", "log", "sin", "cos", "tan")
    },
}


def evaluate(text: str, parameters: Mapping[str, Fraction]) -> Fraction:
    """The value of a formula over `parameters`."""
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"the formula is past the limit of {MOST_CHARACTERS:,} characters", text)
    source = " ".join(text.split())
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise InputError(f"{quoted(text)} is not a number or a formula", text) from None

    def value(node: ast.expr, depth: int) -> Fraction:
        if depth > MOST_DEPTH:
            raise InputError(f"the formula nests deeper than {MOST_DEPTH} levels", text)
        result = Fraction(step(node, lambda child: value(child, depth + 1)))
        return result if _bits(result) <= MOST_BITS else Fraction(float(result))

    def step(node: ast.expr, of: Callable[[ast.expr], Fraction]) -> Any:
        match node:
            case ast.Constant(value=int(constant) | float(constant)):
                return Fraction(repr(constant)) if isinstance(constant, float) else constant
            case ast.Name(id=name) if name in parameters or name == "pi":
                return parameters.get(name, math.pi)
            case ast.Name(id=name):
                hint = suggestion(name, parameters)
                raise InputError(f"{quoted(name)} is not a number or a parameter{hint}", text)
            case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](of(operand))
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](of(left), of(right))
            case ast.Compare(ops=ops) if all(type(op) in _OPERATORS for op in ops):
                sides = pairwise(map(of, [node.left, *node.comparators]))
                return all(_OPERATORS[type(op)](*two) for op, two in zip(ops, sides, strict=True))
            case ast.BoolOp(op=op, values=values):
                return (all if isinstance(op, ast.And) else any)(map(of, values))
            case ast.IfExp(test=test, body=body, orelse=orelse):
                return of(body if of(test) else orelse)
            case ast.Call(func=ast.Name(id=name), args=args, keywords=[]) if name in _FUNCTIONS:
                return _FUNCTIONS[name](*map(of, args))
        raise InputError(f"a formula cannot hold {quoted(ast.unparse(node))}", text)

    try:
        return value(tree, 0)
    except ZeroDivisionError:
        raise InputError(f"{quoted(text)} divides by zero", text) from None
    except (OverflowError, ValueError, TypeError):
        raise InputError(f"{quoted(text)} has no finite value", text) from None
