"""From a system's equations to a Model, a chunk of states at a time."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mdpcli import messages
from mdpcli.errors import InputError, quoted
from mdpcli.formats.form import Form
from mdpcli.formats.numbers import NumberReader
from mdpcli.formats.system import independence
from mdpcli.formats.system.cases import Cases
from mdpcli.formats.system.drawing import layout_of
from mdpcli.formats.system.equations import Equations, read_equations
from mdpcli.formats.system.outcomes import combinations, merged, outcomes, widest
from mdpcli.formats.system.plant import TruePlant
from mdpcli.formats.system.variables import labels
from mdpcli.model.arrays import INDEX, Indices, Mask, offsets_from
from mdpcli.model.build import Transitions, build_model
from mdpcli.model.model import MOST_EXACT_TRANSITIONS, MOST_TRANSITIONS, Model, require_size
from mdpcli.model.names import Names, ProductNames
from mdpcli.model.plant import points_of
from mdpcli.model.sensor import Sensor

MOST_CASES = 4_000_000_000
MOST_CASES_A_PAIR = 20_000_000
_CHUNK = 1 << 17
# Within either of these, each distinct reward stays an outcome of its own.
_FEW_CHOICES, _FEW_CASES = 64, 4_000_000


def read_system(form: Form) -> Model:
    exact = form.read.exact
    equations = read_equations(replace(form, read=NumberReader(form.read.parameters)))
    count, n_actions = (math.prod(map(len, v)) for v in (equations.state, equations.action))
    choices = math.prod(map(len, equations.nature))
    averages = choices > _FEW_CHOICES and count * n_actions * choices > _FEW_CASES
    split = independence.split(equations) if averages else independence.whole(equations)
    cases, reach = widest(equations, split)
    _require_few(form, count * n_actions, max(cases, reach), exact)
    # Interpolation has no fractions to keep, so a continuous system is made exact afterwards.
    if exact and not equations.is_continuous:
        equations = read_equations(form)
        split = independence.split(equations) if averages else independence.whole(equations)

    states = ProductNames([variable.labels for variable in equations.state])
    actions = (
        ProductNames([v.labels for v in equations.action])
        if equations.action
        else Names.of(["step"])
    )
    terminal, values = _endings(equations, count)
    parts, size, stride = [], 0, max(_CHUNK // max(cases, reach), 1)
    for state, action, done in _pairs(equations, states, terminal, n_actions, stride):
        messages.progress("Building the model", done)
        found = outcomes(equations, split, state, action, averages)
        indices = state[found.pair], action[found.pair], found.next
        parts.append(
            [
                *(c.astype(INDEX) for c in indices),
                found.probability,
                found.amount,
                *[found.worst] * averages,
            ]
        )
        size += len(found.pair)
        # Well past the limit at this rate: refuse now, and not once the memory is gone.
        expected = (
            int(size / done) if size > _FEW_CASES and size / done > 2 * MOST_TRANSITIONS else size
        )
        require_size(count, expected, exact, form.top["system"])
    empty = [*[np.empty(0, INDEX)] * 3, *[values[:0]] * (2 + averages)]
    columns = [np.concatenate([blank, *(part.pop(0) for part in parts)]) for blank in empty]
    model = build_model(
        states,
        actions,
        Transitions._make([*columns[:5], None]),
        terminal,
        values,
        form.direction.word,
    )
    model = replace(
        model,
        worst_reward=model.signed(columns[5]) if averages else None,
        sensor=_sensor(form, equations, count, len(actions)),
        layout=layout_of(equations.state, actions),
        plant=TruePlant(equations) if equations.is_continuous else None,
    )
    return model.in_fractions() if exact else model


def _require_few(form: Form, rows: int, cases: int, exact: bool) -> None:
    most = MOST_EXACT_TRANSITIONS if exact else MOST_CASES
    if cases > MOST_CASES_A_PAIR or rows * cases > most or rows > 4 * MOST_TRANSITIONS:
        raise InputError(
            f"the system is too large: {rows:,} pairs of state and action with {cases:,} cases each; "
            f"the limits are {most:,} cases in all, and {MOST_CASES_A_PAIR:,} a pair",
            form.top["system"],
        )


def _endings(equations: Equations, count: int) -> tuple[Mask, Indices]:
    chunks = (np.arange(first, min(first + _CHUNK, count)) for first in range(0, count, _CHUNK))
    found = [TruePlant(equations).ending(points_of(equations.state, chunk)) for chunk in chunks]
    terminal, values = map(np.concatenate, zip(*found, strict=True))
    return terminal, values


def _pairs(
    equations: Equations, states: Names, terminal: Mask, n_actions: int, stride: int
) -> Iterator[tuple[Indices, Indices, float]]:
    """The allowed pairs, at most `stride` at a time, with the share of all that is done."""
    live, step = np.flatnonzero(~terminal), max(_CHUNK // n_actions, 1)
    inputs = points_of(equations.action, np.arange(n_actions))
    for first in range(0, len(live), step):
        chunk = live[first : first + step]
        cases = Cases(
            equations,
            (equations.state, points_of(equations.state, chunk[:, None])),
            (equations.action, inputs),
        )
        allowed = np.broadcast_to(cases.holds("allowed", True), (len(chunk), n_actions))
        for stuck in chunk[~allowed.any(axis=1)][:1]:
            cause = f"allows no action in state {quoted(states[stuck])}, which is not terminal"
            raise cases.fault("allowed", cause)
        row, action = np.nonzero(allowed)
        for start in range(0, len(row), stride):
            rows = row[start : start + stride]
            yield chunk[rows], action[start : start + stride], (first + rows[-1] + 1) / len(live)


def _sensor(form: Form, equations: Equations, count: int, n_actions: int) -> Sensor | None:
    if not equations.readings:
        return None
    require_size(count, count * math.prod(map(len, equations.noise)), at=form.top["system"])
    values, chance = combinations(equations.noise, equations.exact)
    points = points_of(equations.state, np.arange(count)[:, None])
    cases, shape = (
        Cases(equations, (equations.state, points), (equations.noise, values)),
        (count, len(chance)),
    )
    code, parts = np.zeros(shape, np.int64), list[list[str]]()
    for title in equations.readings:
        reading = np.broadcast_to(cases.value(title).astype(float), shape)
        # Readings that differ only by rounding are the same reading.
        scale = 2.0 ** np.ceil(np.log2(np.abs(reading).max() or 1))
        _, first, which = np.unique(
            np.rint(reading / scale * 2.0**42), return_index=True, return_inverse=True
        )
        names = labels(
            np.round(reading.ravel()[first] / scale, 14) * scale
            if scale < 1e-3
            else np.round(reading.ravel()[first], 12)
        )
        used, code = np.unique(code * len(first) + which.reshape(shape), return_inverse=True)
        earlier, latest = np.divmod(used, len(first))
        parts = [[part[index] for index in earlier] for part in parts] + [names.take(latest)]
    chances = np.broadcast_to(chance, shape)
    found = merged(code.reshape(shape), chances, np.zeros(shape), True, np.minimum)
    first_reading = offsets_from(np.bincount(found.pair, minlength=count))
    observations = Names.of(map(",".join, zip(*parts, strict=True)))
    tables = np.zeros(n_actions, INDEX)
    return Sensor(
        observations, count, tables, 0, first_reading, found.next.astype(INDEX), found.probability
    )
