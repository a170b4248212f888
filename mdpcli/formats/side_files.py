"""Policies and value tables: written by hand, or by an earlier run."""

from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from mdpcli.errors import Faults, InputError, in_file, listing, quoted
from mdpcli.formats import files
from mdpcli.formats.header import Header
from mdpcli.formats.nodes import ANY, as_entries, as_list, fields, required
from mdpcli.formats.numbers import NumberReader
from mdpcli.formats.outcomes import outcome
from mdpcli.formats.rows import TABLE_SUFFIXES, Rows, read_rows
from mdpcli.formats.tree import Entries, Node, Text, parse_yaml, to_node
from mdpcli.model.arrays import Indices, Numbers, filled, number, numbers, reduce_runs
from mdpcli.model.build import normalised
from mdpcli.model.model import Model
from mdpcli.model.policy import Policy

SideFile = str | Path | Mapping[Any, Any]
"""A file, or in Python what such a file would hold."""

_SYNONYMS = {"policy": "action", "prob": "probability", "values": "value"}
_POLICY = Header(("state", "action"), ("probability", "steps_left", "iteration"), _SYNONYMS, True)
_VALUES = Header(("state", "value"), ("steps_left", "iteration"), _SYNONYMS, True)


def side_file_name(source: object) -> str:
    """How messages and `settings` speak of a side file."""
    return str(source) if isinstance(source, str | Path) else "<given in Python>"


def read_tree(source: SideFile) -> Node:
    if isinstance(source, str | Path):
        return parse_yaml(files.read_text(source))
    return to_node(source)


def is_table(source: SideFile) -> bool:
    return isinstance(source, str | Path) and Path(source).suffix.lower() in TABLE_SUFFIXES


def _section(root: Node, key: str, model: Model) -> Entries:
    """The mapping over states: the whole file, or one key of a result."""
    entries = as_entries(root, f"the {key}")
    is_result = "settings" in entries and "problem" in entries
    for name, node in entries.items():
        if name.lower() == key and (is_result or name not in model.states):
            return as_entries(node, f"`{key}`")
    return entries


def _stages(rows: Rows, read: NumberReader) -> list[Indices]:
    """The rows for 1, 2, ... steps left; or those of the last iteration; or else all of them."""
    for column in ("steps_left", "iteration"):
        if column in rows.columns and len(rows):
            stage = rows.numbers(column, read)
            order = np.argsort(stage, kind="stable")
            groups = np.split(order, np.flatnonzero(np.diff(stage[order])) + 1)
            return groups if column == "steps_left" else groups[-1:]
    return [np.arange(len(rows))]


def read_policy(source: SideFile, model: Model) -> Policy:
    """A policy for every state that has a choice."""
    read = NumberReader(model.parameters, model.exact)
    with in_file(side_file_name(source)) if not isinstance(source, Entries) else nullcontext():
        if is_table(source):
            stages = _policy_from_rows(read_rows(str(source), _POLICY), model, read)
        else:
            root = as_entries(read_tree(source), "the policy")
            staged = {key: root[key] for key in root if key == "stages" and "settings" in root}
            nodes = [_section(root, "policy", model)]
            for listed in staged.values():
                found = [_stage_fields(stage) for stage in as_list(listed, "`stages`")]
                found.sort(key=lambda stage: read(stage[0]))
                nodes = [as_entries(policy, "`policy`") for _, policy in found] or nodes
            stages = [_policy_from_entries(node, model, read) for node in nodes]
    return Policy(stages[-1], tuple(stages) if len(stages) > 1 else ())


def _stage_fields(node: Node) -> tuple[Node, Node]:
    found = fields(node, "a stage", ("steps_left", "values", "policy"))
    return required(found, "steps_left", "a stage", node), required(
        found, "policy", "a stage", node
    )


def _policy_from_entries(entries: Entries, model: Model, read: NumberReader) -> Numbers:
    weights = filled(model.n_pairs, 0, model.exact)
    lines: dict[int, int | None] = {}
    faults = Faults()

    def assign(state: int, node: Node) -> None:
        if model.is_terminal[state] and node in ("", "null"):
            return
        lines[state] = node.line
        for action, chance in zip(*outcome(node, "the choice of action", read), strict=True):
            weights[model.require_pair(state, action)] = chance

    for name, node in sorted(entries.items(), key=lambda entry: entry[0] == ANY):
        if name != ANY:
            with faults:
                assign(model.states.require(name, "state"), node)
            continue
        for state in np.flatnonzero(np.diff(model.first_pair) > 1).tolist():
            if state not in lines:
                with faults:
                    assign(state, node)
    faults.check()
    return _completed(weights, model, lines)


def _policy_from_rows(rows: Rows, model: Model, read: NumberReader) -> list[Numbers]:
    state = rows.indices("state", model.states, "state")
    action = rows.indices("action", model.actions, "action", empty=-1)
    chance = filled(len(rows), 1, model.exact)
    if "probability" in rows.columns:
        chance = rows.numbers("probability", read, 1)
    pair = model.find_pairs(state, action)
    for row in np.flatnonzero((action >= 0) & (pair < 0))[:1]:
        model.require_pair(state[row], rows.cell("action", row))
    stages = []
    for stage in _stages(rows, read):
        given = stage[action[stage] >= 0]
        weights = filled(model.n_pairs, 0, model.exact)
        np.add.at(weights, pair[given], chance[given])
        lines = dict(zip(state[given].tolist(), (rows.lines[row] for row in given), strict=True))
        stages.append(_completed(weights, model, lines))
    return stages


def _completed(weights: Numbers, model: Model, lines: Mapping[int, int | None]) -> Numbers:
    """Fill in the states that have no choice, and check the rest."""
    given = reduce_runs(np.logical_or, weights != 0, model.first_pair, True)
    forced = ~given & (np.diff(model.first_pair) == 1)
    weights[model.first_pair[:-1][forced]] = number(1, model.exact)
    missing = np.flatnonzero(~given & ~forced)
    if len(missing):
        names = listing(quoted(model.states[state]) for state in missing)
        raise InputError(f"the policy gives no action for {names}")

    def describe(pair: int) -> tuple[str, int | None]:
        state = int(model.pair_state[pair])
        return f"state {quoted(model.states[state])}", lines.get(state)

    return normalised(weights, model.first_pair, describe)


def read_values(source: SideFile, model: Model) -> Numbers:
    """Values as rewards to maximise. A state left out is 0, and a terminal one keeps its own."""
    read = NumberReader(model.parameters, model.exact)
    values = filled(model.n_states, 0, model.exact)
    with in_file(side_file_name(source)):
        if is_table(source):
            rows = read_rows(str(source), _VALUES)
            last = _stages(rows, read)[-1]
            states = rows.indices("state", model.states, "state")[last]
            repeats = np.setdiff1d(np.arange(len(last)), np.unique(states, return_index=True)[1])
            for row in last[repeats[:1]]:
                name = rows.cell("state", row)
                raise InputError(f"state {quoted(name)} is given twice", name)
            values[states] = rows.numbers("value", read)[last]
        else:
            entries = _section(read_tree(source), "values", model)
            listed = [model.states.require(name, "state") for name in entries]
            values[listed] = numbers(list(map(read, entries.values())), model.exact)
    return np.where(model.is_terminal, model.terminal_value, model.signed(values))


def read_q(source: SideFile, model: Model) -> Numbers:
    """Q for each pair, from {state: {action: q}}; or from a file of values, alike for all actions."""
    if is_table(source):
        return read_values(source, model)[model.pair_state]
    read = NumberReader(model.parameters, model.exact)
    with in_file(side_file_name(source)):
        root = as_entries(read_tree(source), "the values")
        entries = _section(
            root, "q" if isinstance(root.get(Text("q")), Entries) else "values", model
        )
        q = filled(model.n_pairs, 0, model.exact)
        for name, node in entries.items():
            state = model.states.require(name, "state")
            if isinstance(node, Entries):
                for action, amount in node.items():
                    q[model.require_pair(state, action)] = read(amount)
            else:
                q[model.first_pair[state] : model.first_pair[state + 1]] = read(node)
    return model.signed(q)
