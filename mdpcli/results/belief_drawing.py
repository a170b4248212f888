"""Beliefs for people: as bars, as lists, or on the map."""

from typing import Any

import numpy as np

from mdpcli.errors import listing
from mdpcli.filtering.filter import Belief
from mdpcli.model.arrays import Indices, Numbers
from mdpcli.model.model import Model
from mdpcli.render import states
from mdpcli.render.sections import MORE, Beside, Cell, Note, Section, Table, View
from mdpcli.render.text import number_text

_MOST_STATES_SHOWN = 40


def belief_sections(
    model: Model, title: str, beliefs: dict[str, Belief], sets: bool, view: View
) -> list[Section]:
    """Beliefs side by side: as maps where there is one, else as bars, or for sets as lists."""
    if states.is_drawn(model, view):
        return _maps(model, title, beliefs, sets, view)
    most = model.n_states if view.width is None else _MOST_STATES_SHOWN
    if sets:
        lists = (
            f"  {k:9} {{{listing(model.states.take(b.states[: most + 1]), most)}}}"
            for k, b in beliefs.items()
        )
        return [Note(title), *map(Note, lists)]
    possible = next(iter(beliefs.values())).states
    columns = {
        k: Belief(np.searchsorted(possible, b.states), b.probability).dense(len(possible))
        for k, b in beliefs.items()
    }
    shown = np.sort(np.argsort(-columns["belief"], kind="stable")[:most])
    table = Table(
        title,
        {"state": model.states.take(possible[shown]), **{k: c[shown] for k, c in columns.items()}},
        tuple(columns),
    )
    cut = [Note(f"The likeliest {most} of {len(possible):,} states; {MORE}.")] * (
        len(possible) > most
    )
    return [table, *cut]


def _maps(
    model: Model, title: str, beliefs: dict[str, Belief], sets: bool, view: View
) -> list[Section]:
    assert model.layout is not None
    boards: list[Section] = []
    for key, belief in beliefs.items():
        dense = belief.dense(model.n_states)

        def cells(shown: Indices, dense: Numbers = dense) -> list[Cell]:
            top, digits = dense.max(), min(view.digits, 3)
            return [
                Cell(("●" if sets else _share_text(p, digits),), 0.55 + 0.45 * float(p / top))
                if p
                else Cell(("·",))
                for p in dense[shown].tolist()
            ]

        boards += states.fitted_board(model.layout, key, cells, view)
        off_map = np.setdiff1d(belief.states, model.layout.state_at)
        boards += [
            Note(
                f"{key}: {model.states[s]}{'' if sets else f' {number_text(dense.item(s), view.digits)}'}"
            )
            for s in off_map
        ]
    return [Note(title + model.layout.legend), Beside(boards)]


def _share_text(share: Any, digits: int) -> str:
    text = number_text(share if not isinstance(share, float) else round(share, digits), digits)
    return f"<{10.0**-digits:g}" if text == "0" else text
