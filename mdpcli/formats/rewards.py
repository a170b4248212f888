"""The table form's `rewards`: nested entries, with "*" for any name."""

from collections import defaultdict
from typing import Any

import numpy as np

from mdpcli.errors import MOST_FAULTS, InputError, quoted
from mdpcli.formats.form import Form
from mdpcli.formats.nodes import ANY, as_choice
from mdpcli.formats.tree import Entries, Node
from mdpcli.model.arrays import Indices, Numbers, filled, numbers
from mdpcli.model.build import Transitions
from mdpcli.model.names import Names

_KINDS = ("state", "action", "state")
_WILD = -1

Key = tuple[int, ...]  # state, action, next state; each may be _WILD


def apply_rewards(
    form: Form,
    node: Node,
    states: Names,
    actions: Names,
    rows: Transitions,
    terminal: dict[int, Any],
) -> Numbers:
    """The amount of each row. An entry that names a terminal state sets its `terminal` value."""
    names = (states, actions, states)
    paid_on = form.top.get("paid_on")
    entering = paid_on is not None and (
        as_choice(paid_on, "`paid_on`", ("leaving", "entering")) == "entering"
    )
    entries: dict[Key, tuple[Any, Node]] = {}

    def add(key: Key, amount: Node) -> None:
        if len(key) == 1 and entering:
            key = (_WILD, _WILD, *key)
        elif len(key) == 1 and key[0] in terminal:
            if terminal[key[0]] is not None:
                name = quoted(states[key[0]])
                raise InputError(f"{name} already has a value in `terminal`; give only one", amount)
            terminal[key[0]] = form.read(amount)
            return
        key += (_WILD,) * (3 - len(key))
        if key in entries:
            cause = f"this entry covers the same steps as the one on line {entries[key][1].line}"
            raise InputError(cause, amount)
        entries[key] = form.read(amount), amount

    def walk(key: Key, branch: Entries) -> None:
        for name, child in branch.items():
            with form.faults:
                level = len(key)
                position = _WILD if name == ANY else names[level].require(name, _KINDS[level])
                if isinstance(child, Entries) and level < 2:
                    walk((*key, position), child)
                else:
                    add((*key, position), child)

    if isinstance(node, Entries):
        walk((), node)
    else:
        add((), node)

    by_pattern: dict[tuple[bool, ...], list[Key]] = defaultdict(list)
    for key in entries:
        by_pattern[key[0] != _WILD, key[1] != _WILD, key[2] != _WILD].append(key)
    amounts = filled(len(rows.state), 0, form.read.exact)
    # Sorted patterns run from the weakest to the strongest, so the strongest is written last.
    for pattern, keys in sorted(by_pattern.items()):
        entry = _matches(np.array(keys), pattern, rows, names)
        matched = entry >= 0
        written = numbers([entries[key][0] for key in keys], form.read.exact)
        amounts[matched] = written[entry[matched]]
        unused = np.bincount(entry[matched], minlength=len(keys)) == 0
        for key in (keys[index] for index in np.flatnonzero(unused)[:MOST_FAULTS]):
            path = " -> ".join(ANY if i == _WILD else n[i] for i, n in zip(key, names, strict=True))
            cause = f"the entry for {path} applies to nothing: no transition matches it"
            form.faults.add(cause, entries[key][1])
    return amounts


def _matches(
    keys: Indices, pattern: tuple[bool, ...], rows: Transitions, names: tuple[Names, ...]
) -> Indices:
    """For each row, the key that matches it, or -1. The keys all have the same wildcards."""
    key_code = np.zeros(len(keys), dtype=np.int64)
    row_code = np.zeros(len(rows.state), dtype=np.int64)
    for level, column in enumerate((rows.state, rows.action, rows.next)):
        if pattern[level]:
            key_code = key_code * len(names[level]) + keys[:, level]
            row_code = row_code * len(names[level]) + column
    order = np.argsort(key_code)
    nearest = order[np.searchsorted(key_code[order], row_code).clip(max=len(keys) - 1)]
    return np.where(key_code[nearest] == row_code, nearest, -1)
