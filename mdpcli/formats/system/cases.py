"""The equations evaluated over many cases at once, and the wording of a case that goes wrong."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from mdpcli.errors import InputError, quoted
from mdpcli.formats.formula import NEXT, Formula
from mdpcli.formats.system.equations import Equations
from mdpcli.model.arrays import Mask, Numbers, finite, number
from mdpcli.model.plant import Variable

_RUNGE_KUTTA = ((0.0, 1 / 6), (0.5, 1 / 3), (0.5, 1 / 3), (1.0, 1 / 6))


class Cases:
    """Values of variables, as arrays that broadcast. Each `let` is worked out when first needed."""

    def __init__(self, equations: Equations, *given: tuple[Sequence[Variable], Iterable[Numbers]]):
        self._equations = equations
        self._given = {
            v.name: values
            for variables, each in given
            for v, values in zip(variables, each, strict=True)
        }
        self.known = {name: v for name, v in self._given.items() if name not in equations.laws}

    def __call__(self, name: str) -> Any:
        if name not in self.known:
            if name in self._equations.laws:
                value: Any = 0
                for law, title in enumerate(self._equations.laws[name]):
                    value = np.where(self._given[name] == law, self.unchecked(title), value)
            elif name.startswith(f"{NEXT}."):
                return self.next_value(name.partition(".")[2])
            else:
                # In order, so that a long chain of them does not recurse.
                lets, needed = self._equations.lets, {name}
                for other in reversed(lets):
                    if other in needed and other not in self.known:
                        needed |= self._equations.formulas[f"let.{other}"].names
                for other in (
                    other for other in lets if other in needed and other not in self.known
                ):
                    self.known[other] = self.unchecked(f"let.{other}")
                return self.known[name]
            self.known[name] = value
        return self.known[name]

    def unchecked(self, title: str, formula: Formula | None = None) -> Any:
        formula = formula or self._equations.formulas[title]
        if not self._equations.exact:
            return np.asarray(formula.values(self))
        names = sorted(formula.names)

        def one(*values: Any) -> Any:
            try:
                return formula.value(lambda name: Fraction(values[names.index(name)]))
            except InputError:
                return np.nan

        with np.errstate(invalid="ignore"):
            return np.asarray(
                np.frompyfunc(one, len(names), 1)(*map(self, names)) if names else one(), object
            )

    def value(self, title: str, formula: Formula | None = None, where: Mask | bool = True) -> Any:
        """A formula's values. A fault in a case that counts, by `where`, is an error."""
        values = self.unchecked(title, formula)
        with np.errstate(invalid="ignore"):
            faulty = ~finite(values) & where
        if faulty.any():
            case = self.case(faulty)
            raise self.fault(title, f"{self._cause(title, case)}, {self.described(case)}")
        return values

    def holds(self, title: str, otherwise: bool) -> Mask:
        if title not in self._equations.formulas:
            return np.array(otherwise)
        return np.asarray(self.value(title) != 0, dtype=bool)

    def next_value(self, name: str) -> Any:
        title = f"{NEXT}.{name}"
        if title not in self.known:
            variable = next(v for v in self._equations.state if v.name == name)
            if title in self._equations.formulas:
                self.known[title] = variable.confined(self.value(title))
            else:
                self._integrate()
        return self.known[title]

    def next_position(self, variable: Variable) -> Any:
        """A discrete variable's next value, as its position."""
        values = self.next_value(variable.name)
        position = variable.position(values)
        if (position < 0).any():
            case, title = self.case(position < 0), f"{NEXT}.{variable.name}"
            span = f"{variable.labels[0]} to {variable.labels[-1]}"
            cause = f"is {float(case[title]):.10g}, which is not one of its values ({span})"
            raise self.fault(title, f"{cause}, {self.described(case)}")
        return position

    def _integrate(self) -> None:
        """The action and nature are held throughout the step."""
        equations = self._equations
        moving = [v for v in equations.state if f"rates.{v.name}" in equations.formulas]
        held = {name: self(name) for name in self._given}
        point = {variable.name: held[variable.name] for variable in moving}
        interval = equations.dt / equations.substeps
        for _ in range(equations.substeps):
            slope, total = dict.fromkeys(point, 0.0), dict(point)
            for reach, weight in ((0.0, 1.0),) if equations.euler else _RUNGE_KUTTA:
                stage = Cases(equations)
                stage._given = self._given
                stage.known = held | {k: x + reach * interval * slope[k] for k, x in point.items()}
                slope = {name: stage.value(f"rates.{name}") for name in point}
                total = {name: total[name] + weight * interval * slope[name] for name in point}
            point = {variable.name: variable.confined(total[variable.name]) for variable in moving}
        for name, values in point.items():
            if not np.isfinite(values).all():
                raise self.fault(f"rates.{name}", "runs past the range of float64 within one step")
            self.known[f"{NEXT}.{name}"] = values

    def case(self, chosen: Mask) -> dict[str, Any]:
        """All that is known of the first chosen case."""
        known = self.known | {f"given.{name}": values for name, values in self._given.items()}
        chosen, *columns = np.broadcast_arrays(chosen, *known.values())
        at = np.unravel_index(np.argmax(chosen), chosen.shape)
        return {name: column[at] for name, column in zip(known, columns, strict=True)}

    def described(self, case: Mapping[str, Any]) -> str:
        equations = self._equations

        def label(variable: Variable) -> str:
            value = case[f"given.{variable.name}"]
            return (
                variable.labels[int(value)]
                if variable.name in equations.laws
                else f"{float(value):.10g}"
            )

        words = []
        for lead, variables in (("in state", equations.state), ("with action", equations.action)):
            if variables and variables[0].name in self._given:
                words.append(f"{lead} {quoted(','.join(map(label, variables)))}")
        chosen = [
            f"{v.name} = {label(v)}"
            for v in (*equations.nature, *equations.noise)
            if v.name in self._given
        ]
        return ", ".join([*words, *[f"when nature picks {' and '.join(chosen)}"] * bool(chosen)])

    def _cause(self, title: str, case: Mapping[str, Any]) -> str:
        """Work the one case again in fractions, which raise where floats only give a NaN."""
        equations = self._equations

        def variable(name: str) -> Fraction:
            if name in case and finite(np.array(case[name])):
                return Fraction(number(case[name], True))
            laws = equations.laws.get(name)
            behind = (
                laws[int(case[f"given.{name}"])] if laws else name if "." in name else f"let.{name}"
            )
            return equations.formulas[behind].value(variable)

        try:
            equations.formulas[title].value(variable)
        except InputError as error:
            return f"fails: {error.faults[0].cause}"
        except (KeyError, RecursionError):
            pass
        return "is not a finite number (NaN, or too large)"

    def fault(self, title: str, cause: str) -> InputError:
        formula = self._equations.formulas[title]
        return InputError(f"`{title}` ({quoted(formula.text)}) {cause}", formula.line)
