"""From a Model to a .pomdp or .mdp text. What the format cannot hold is refused."""

import re
from collections.abc import Iterator

import numpy as np

from mdpcli import messages
from mdpcli.errors import InputError, quoted
from mdpcli.formats.cassandra.grammar import RESERVED
from mdpcli.model.build import even_over
from mdpcli.model.model import Model
from mdpcli.model.names import Names

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]*")


def _refusal(what: str) -> InputError:
    return InputError(f"a Cassandra file cannot hold {what}")


def _header(key: str, names: list[str]) -> str:
    if names == Names.numbered(len(names)):
        return f"{key}: {len(names)}"
    for name in names:
        if name in RESERVED or not _NAME.fullmatch(name):
            rule = "a name is a letter, then letters, digits, - or _, and is no reserved word"
            raise _refusal(f"the name {quoted(name)}: {rule}")
    return f"{key}: {' '.join(names)}"


def _check(model: Model, observed: bool) -> None:
    model.require_discount()
    if model.horizon is not None:
        raise _refusal("a horizon")
    if model.sensor is not None and not observed:
        raise InputError("a .mdp file cannot hold a sensor; write a .pomdp file")
    counts = np.diff(model.first_pair)
    for state in np.flatnonzero((counts > 0) & (counts < len(model.actions)))[:1]:
        raise _refusal(
            f"actions that differ by state, and {quoted(model.states[state])} lacks some"
        )


def _start(model: Model, states: list[str], observed: bool) -> list[str]:
    possible = np.flatnonzero(model.start)
    if len(possible) == 1 and not (observed and states[0] == "0"):
        return [f"start: {states[possible[0]]}"]
    if observed:
        padding = [0.0] * (len(states) - model.n_states)
        return ["start: " + " ".join(map(repr, [*model.start.tolist(), *padding]))]
    if not np.array_equal(model.start, even_over(~model.is_terminal, False)):
        raise InputError("a .mdp file can start only in one state; write a .pomdp file")
    return []


def write_cassandra(model: Model, observed: bool) -> str:
    """`observed` asks for a POMDP. With no sensor, it gets one observation that tells nothing."""
    _check(model, observed)
    states = model.states[:]
    if model.terminal_value.any():
        sink = str(len(states)) if states[0] == "0" else "ended"
        while sink in model.states:
            sink += "_"
        messages.remark(f"Terminal values are paid on a step to a new state, {quoted(sink)}.")
        states.append(sink)
    lines = [f"# {line}" for line in f"{model.name}\n{model.description}".splitlines() if line]
    lines += [f"discount: {model.discount!r}", f"values: {model.objective}"]
    lines += [_header("states", states), _header("actions", model.actions[:])]
    if observed:
        lines.append(
            _header("observations", model.sensor.observations[:] if model.sensor else ["0"])
        )
    lines += _start(model, states, observed)
    lines += _steps(model, states, " : *" * observed)
    if observed:
        lines += _readings(model, states)
    return "\n".join(lines) + "\n"


def _steps(model: Model, states: list[str], any_observation: str) -> Iterator[str]:
    actions, amounts = model.actions[:], model.signed(model.reward).tolist()
    following, chances = model.next_state.tolist(), model.probability.tolist()
    for state, name in enumerate(states):
        if state == model.n_states or model.is_terminal[state]:
            value = (
                float(model.signed(model.terminal_value[state])) if state < model.n_states else 0
            )
            yield f"T: * : {name} : {states[-1] if value else name} 1.0"
            if value:
                yield f"R: * : {name} : *{any_observation} {value!r}"
            continue
        for action, pair in zip(actions, model.pairs(state), strict=True):
            merged: dict[int, tuple[float, float]] = {}
            for outcome in model.outcomes(pair):
                chance, amount = merged.get(following[outcome], (0.0, amounts[outcome]))
                if amount != amounts[outcome]:
                    raise _refusal(
                        f"a random {model.word}, as {quoted(name)} has for {quoted(action)}"
                    )
                merged[following[outcome]] = min(chance + chances[outcome], 1.0), amount
            for target, (chance, amount) in merged.items():
                yield f"T: {action} : {name} : {states[target]} {chance!r}"
                if amount:
                    yield f"R: {action} : {name} : {states[target]}{any_observation} {amount!r}"


def _readings(model: Model, states: list[str]) -> Iterator[str]:
    sensor = model.sensor
    if sensor is None:
        yield "O: * uniform"
        return
    shared = len(set(sensor.table_of_action.tolist())) == 1
    for action, table in zip(
        ["*"] if shared else model.actions, sensor.table_of_action, strict=False
    ):
        for state, name in enumerate(states):
            readings = sensor.readings(table, state) if state < model.n_states else slice(0)
            seen = sensor.observations.take(sensor.observation[readings])
            if not seen:  # Nothing arrives here by this action, but every row must sum to 1.
                yield f"O: {action} : {name} uniform"
            for observation, chance in zip(
                seen, sensor.probability[readings].tolist(), strict=True
            ):
                yield f"O: {action} : {name} : {observation} {chance!r}"
