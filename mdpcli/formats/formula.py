"""Formulas as data: a checked subset of Python's expressions, which is walked and never run."""

import ast
import math
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from mdpcli.errors import InputError, quoted, suggestion
from mdpcli.formats.operations import FUNCTIONS, MOST_BITS, OPERATORS, bits, spoiled

MOST_CHARACTERS = 4000
MOST_DEPTH = 100
NEXT = "next"
_CONSTANTS = {"pi": Fraction(math.pi), "true": Fraction(1), "false": Fraction(0)}


@dataclass(frozen=True)
class Formula:
    """In `tree`, what the parameters settle is already a fraction, and `next.x` is one name."""

    text: str
    line: int | None
    tree: ast.expr

    @property
    def names(self) -> set[str]:
        return names_in(self.tree)

    def value(self, variables: Callable[[str], Fraction]) -> Fraction:
        """In fractions, for one case."""
        with _explained(self.text, self.line):
            return _scalar(self.tree, variables)

    def values(self, variables: Callable[[str], Any]) -> Any:
        """In floats, over arrays that broadcast. A case with a fault gets a NaN."""
        with np.errstate(all="ignore"):
            return _array(self.tree, variables)


def names_in(tree: ast.expr) -> set[str]:
    calls = {id(node.func) for node in ast.walk(tree) if isinstance(node, ast.Call)}
    return {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and id(n) not in calls}


@contextmanager
def _explained(text: str, line: int | None) -> Iterator[None]:
    try:
        yield
    except ZeroDivisionError:
        raise InputError(f"{quoted(text)} divides by zero", line) from None
    except OverflowError:
        raise InputError(f"{quoted(text)} is too large: past the range of float64", line) from None
    except ValueError:
        raise InputError(f"{quoted(text)} is not a real number (NaN)", line) from None


def parse(
    text: str, parameters: Mapping[str, Fraction], variables: Collection[str] = ()
) -> Formula:
    line = getattr(text, "line", None)
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"the formula is past the limit of {MOST_CHARACTERS:,} characters", line)
    try:
        with warnings.catch_warnings(action="ignore"):
            source = " ".join(text.replace("\N{MINUS SIGN}", "-").split())
            tree = ast.parse(source, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        odd = next((f", because of its {quoted(c)}" for c in text if not c.isascii()), "")
        raise InputError(f"{quoted(text)} is not a number or a formula{odd}", line) from None
    return Formula(str(text), line, _Checker(source, line, parameters, variables).checked(tree, 0))


def evaluate(text: str, parameters: Mapping[str, Fraction]) -> Fraction:
    """The value of a formula over `parameters`."""
    return parse(text, parameters).value(parameters.__getitem__)


def _constant(value: Any) -> ast.Constant:
    return ast.Constant(value)


class _Checker:
    """Copies a tree, refusing whatever is not listed here."""

    def __init__(
        self,
        source: str,
        line: int | None,
        parameters: Mapping[str, Fraction],
        variables: Collection[str],
    ):
        self._source, self._line, self._variables = source, line, variables
        self._constants = {**_CONSTANTS, **parameters}

    def checked(self, node: ast.expr, depth: int) -> ast.expr:
        if depth > MOST_DEPTH:
            raise InputError(f"the formula nests deeper than the limit of {MOST_DEPTH}", self._line)
        copy = self._copied(node, lambda child: self.checked(child, depth + 1))
        operands = [c for c in ast.iter_child_nodes(copy) if isinstance(c, ast.expr)]
        operands = operands[isinstance(copy, ast.Call) :]
        if not operands or not all(isinstance(operand, ast.Constant) for operand in operands):
            return copy
        # A division by zero may lie in a branch that is never taken; a huge power never helps.
        with _explained(self._source, self._line):
            try:
                value = _scalar(copy, self._constants.__getitem__)
            except (ZeroDivisionError, ValueError):
                return copy
            float(value)
        return _constant(value)

    def _copied(self, node: ast.expr, of: Callable[[ast.expr], ast.expr]) -> ast.expr:
        match node:
            case ast.Constant(value=int(whole) | float(whole)) if abs(whole) < 1.7e308:
                return _constant(Fraction(repr(whole) if isinstance(whole, float) else whole))
            case ast.Name(id=name):
                return self._named(name)
            case ast.Attribute(value=ast.Name(id="next"), attr=name):
                return self._named(f"{NEXT}.{name}")
            case ast.UnaryOp(op=op) if type(op) in OPERATORS:
                return ast.UnaryOp(op, of(node.operand))
            case ast.BinOp(op=op) if type(op) in OPERATORS:
                return ast.BinOp(of(node.left), op, of(node.right))
            case ast.Compare(ops=ops) if all(type(op) in OPERATORS for op in ops):
                return ast.Compare(of(node.left), ops, list(map(of, node.comparators)))
            case ast.BoolOp(op=op):
                return ast.BoolOp(op, list(map(of, node.values)))
            case ast.IfExp():
                return ast.IfExp(of(node.test), of(node.body), of(node.orelse))
            case ast.Call(func=ast.Name(id=name), keywords=[]):
                if name not in FUNCTIONS:
                    hint = suggestion(name, FUNCTIONS)
                    raise InputError(f"a formula cannot call {quoted(name)}{hint}", self._line)
                if len(node.args) not in FUNCTIONS[name].arguments:
                    raise InputError(f"{name} cannot take {len(node.args)} arguments", self._line)
                return ast.Call(node.func, list(map(of, node.args)), [])
        hint = "; write a power as **" if isinstance(getattr(node, "op", None), ast.BitXor) else ""
        part = ast.get_source_segment(self._source, node)
        raise InputError(f"a formula cannot hold {quoted(part)}{hint}", self._line)

    def _named(self, name: str) -> ast.expr:
        if name in self._variables:
            return ast.Name(name)
        if name in self._constants:
            return _constant(self._constants[name])
        known = [*self._variables, *(other for other in self._constants if other not in _CONSTANTS)]
        kind = "a variable here" if self._variables else "a number"
        hint = suggestion(name, known)
        raise InputError(f"{quoted(name)} is not {kind} or a parameter{hint}", self._line)


def _scalar(node: ast.expr, variables: Callable[[str], Fraction]) -> Fraction:
    def of(child: ast.expr) -> Fraction:
        return _scalar(child, variables)

    result: Any
    match node:
        case ast.Constant(value=result):
            pass
        case ast.Name(id=name):
            result = variables(name)
        case ast.UnaryOp(op=op):
            result = OPERATORS[type(op)].scalar(of(node.operand))
        case ast.BinOp(op=op):
            result = OPERATORS[type(op)].scalar(of(node.left), of(node.right))
        case ast.Compare():
            left, result = of(node.left), True
            for comparison, side in zip(node.ops, node.comparators, strict=True):
                result = result and OPERATORS[type(comparison)].scalar(left, left := of(side))
        case ast.BoolOp():
            for operand in node.values:
                result = of(operand)
                if bool(result) == isinstance(node.op, ast.Or):
                    break
        case ast.IfExp():
            result = of(node.body if of(node.test) else node.orelse)
        case ast.Call(func=ast.Name(id=name)):
            result = FUNCTIONS[name].scalar(*map(of, node.args))
    value = Fraction(result)
    return value if bits(value) <= MOST_BITS else Fraction(float(value))


def _array(node: ast.expr, variables: Callable[[str], Any]) -> Any:
    def of(child: ast.expr) -> Any:
        return _array(child, variables)

    match node:
        case ast.Constant(value=value):
            return np.float64(value)  # type: ignore[arg-type]
        case ast.Name(id=name):
            return variables(name)
        case ast.UnaryOp(op=op):
            return OPERATORS[type(op)].array(of(node.operand))
        case ast.BinOp(op=op):
            return OPERATORS[type(op)].array(of(node.left), of(node.right))
        case ast.Compare():
            left = of(node.left)
            result: Any = 1
            for comparison, side in zip(node.ops, node.comparators, strict=True):
                holds = OPERATORS[type(comparison)].array(left, left := of(side))
                result = holds if len(node.ops) == 1 else np.where(result == 1, holds, result)
            return result
        case ast.BoolOp():
            result = of(node.values[0])
            for operand in node.values[1:]:
                goes_on = result == 0 if isinstance(node.op, ast.Or) else np.abs(result) > 0
                result = np.where(goes_on, of(operand), result)
            return result
        case ast.IfExp():
            test = of(node.test)
            return spoiled(np.where(test != 0, of(node.body), of(node.orelse)), test)
        case ast.Call(func=ast.Name(id=name)):
            return FUNCTIONS[name].array(*map(of, node.args))
    raise AssertionError(node)
