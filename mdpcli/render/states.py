"""Something for each state, such as values and actions: as a map where there is one, or a table."""

from collections.abc import Callable
from math import ceil
from typing import Any

import numpy as np

from mdpcli.model.arrays import Indices, Mask, Numbers, entries_of, finite, offsets_from
from mdpcli.model.layout import Layout
from mdpcli.model.model import Model
from mdpcli.model.names import Names
from mdpcli.render.data import json_numbers
from mdpcli.render.sections import MORE, Board, Cell, Cells, Curve, Note, Section, Table, View
from mdpcli.render.text import column_text

_MOST_MAP_CELLS = 2500
_MOST_COLUMNS, _MOST_ROWS = 32, 40
_MOST_ACTION_COLUMNS = 8
_MOST_TIES_IN_A_CELL = 8


def by_state(model: Model, values: Numbers) -> dict[str, Any]:
    return dict(zip(model.states, json_numbers(values), strict=True))


def policy_by_state(model: Model, choice: Indices) -> dict[str, str]:
    states = np.flatnonzero(choice >= 0)
    actions = model.actions.take(model.pair_action[choice[states]])
    return dict(zip(model.states.take(states), actions, strict=True))


def pairs_by_state(model: Model, amounts: Numbers) -> dict[str, dict[str, Any]]:
    """{state: {action: amount}} for the states that have actions."""
    entries = list(zip(model.actions.take(model.pair_action), json_numbers(amounts), strict=True))
    offsets = model.first_pair.tolist()
    runs = zip(model.states, offsets, offsets[1:], strict=False)
    return {state: dict(entries[start:stop]) for state, start, stop in runs if start < stop}


def marked_actions(
    model: Model, marked: Mask, states: Indices, labels: list[str] | None = None
) -> list[list[str]]:
    """For each of these states, the names (or `labels`) of its marked actions."""
    pairs, offsets = entries_of(model.first_pair, states)
    actions = model.pair_action[pairs[marked[pairs]]]
    names = model.actions.take(actions) if labels is None else [labels[a] for a in actions]
    ends = offsets_from(marked[pairs])[offsets].tolist()
    return [names[start:stop] for start, stop in zip(ends, ends[1:], strict=False)]  # noqa: RUF007


def named(names: Names, positions: Indices) -> list[str]:
    """The name at each position; "" for -1."""
    texts = np.full(len(positions), "", dtype=object)
    texts[positions >= 0] = names.take(positions[positions >= 0])
    return list(texts)


def chosen_actions(model: Model, choice: Indices) -> list[str]:
    return named(model.actions, np.append(model.pair_action.astype(np.int64), -1)[choice])


def action_columns(model: Model, amounts: Numbers, count: int, title: str) -> dict[str, Cells]:
    """A column for each action, over the first `count` states; `title` has a {} for its name."""
    pairs = slice(model.first_pair[count])
    wide = np.full((len(model.actions), count), np.nan, dtype=amounts.dtype)
    wide[model.pair_action[pairs], model.pair_state[pairs]] = amounts[pairs]
    return {title.format(action): row for action, row in zip(model.actions, wide, strict=True)}


def q_sections(model: Model, q: Numbers, view: View, title: str = "Q") -> list[Section]:
    if len(model.actions) <= _MOST_ACTION_COLUMNS:
        count = view.rows(model.n_states)
        columns = {"state": model.states[:count], **action_columns(model, q, count, "Q({})")}
        live = np.flatnonzero(~model.is_terminal[:count])
        columns = {key: np.array(cells, dtype=object)[live] for key, cells in columns.items()}
        return [Table(title, columns), *view.omitted(model.n_states, "states")]
    pairs = slice(view.rows(model.n_pairs))
    names = model.states.take(model.pair_state[pairs]), model.actions.take(model.pair_action[pairs])
    table = Table(title, {"state": names[0], "action": names[1], "Q": q[pairs]})
    return [table, *view.omitted(model.n_pairs, "pairs")]


def shades(values: Numbers) -> Numbers:
    """0 for the least value and 1 for the greatest."""
    floats = np.clip(values, -1e300, 1e300).astype(float)
    known = floats[finite(values)]
    if not len(known) or known.min() == known.max():
        return np.where(finite(values), 0.5, floats > 0)
    return np.asarray((np.clip(floats, known.min(), known.max()) - known.min()) / np.ptp(known))


def is_drawn(model: Model, view: View) -> bool:
    """Whether to show a map. A document gets every state, so a large one gets a table."""
    layout = model.layout
    if layout is None or layout.is_line:
        return False
    return view.width is not None or layout.state_at.size <= _MOST_MAP_CELLS


def symbols(model: Model) -> Indices:
    """What the map has at each state; "" for a free cell."""
    layout = model.layout
    assert layout is not None
    texts, placed = np.full(model.n_states, "", dtype=object), layout.state_at >= 0
    texts[layout.state_at[placed]] = np.array(layout.symbols, dtype=object)[
        layout.symbol_at[placed]
    ]
    return texts


def board(
    layout: Layout,
    title: str,
    cells_of: Callable[[Indices], list[Cell]],
    strides: tuple[int, int] = (1, 1),
    boxed: bool = True,
) -> Board:
    """`cells_of(states)` draws the states; a cell that is no state shows its symbol."""
    rows, columns = (slice(None, None, stride) for stride in strides)
    state_at, symbol_at = layout.state_at[rows, columns], layout.symbol_at[rows, columns]
    drawn = iter(cells_of(state_at[state_at >= 0]))
    others = [None if symbol == "#" else Cell((symbol,)) for symbol in layout.symbols]
    cells = [
        [next(drawn) if state >= 0 else others[symbol] for state, symbol in zip(*row, strict=True)]
        for row in zip(state_at.tolist(), symbol_at.tolist(), strict=True)
    ]
    return Board(title, layout.row_labels[rows], layout.column_labels[columns], cells, boxed)


def fitted_board(
    layout: Layout, title: str, cells_of: Callable[[Indices], list[Cell]], view: View
) -> list[Section]:
    """A map with one line a row and no boxes. A large one shows evenly spaced cells."""
    height, width = layout.state_at.shape
    down, across = ceil(height / _MOST_ROWS), ceil(width / _MOST_COLUMNS)
    drawn = board(layout, title, cells_of, (down, across), boxed=False)
    widest = max((len(c.lines[0]) for row in drawn.cells for c in row if c), default=1)
    room = max(((view.width or 200) - max(map(len, layout.row_labels)) - 2) // (widest + 1), 1)
    if width <= _MOST_COLUMNS and down == 1:
        return [drawn]
    across = ceil(width / room)
    drawn = board(layout, title, cells_of, (down, across), boxed=False)
    if down == across == 1:
        return [drawn]
    return [drawn, Note(f"One row in {down} and one column in {across} are shown; {MORE}.")]


def fits(drawn: Board, view: View) -> bool:
    texts = [text for row in drawn.cells for cell in row if cell for text in cell.lines]
    widest = max(map(len, [*texts, *drawn.column_labels]))
    needed = max(map(len, drawn.row_labels)) + 2 + (widest + 1) * len(drawn.column_labels)
    return view.width is None or (needed <= view.width and len(drawn.cells) <= _MOST_ROWS / 2)


def value_sections(
    model: Model, values: Numbers, marked: Mask | None, view: View, title: str, action_title: str
) -> list[Section]:
    """Values in the file's own sign, with the marked actions of each state."""
    if is_drawn(model, view):
        return _value_maps(model, values, marked, view, title, action_title)
    count = view.rows(model.n_states)
    columns: dict[str, Cells] = {"state": model.states[:count], value_word(model): values[:count]}
    if marked is not None:
        actions = marked_actions(model, marked, np.arange(count))
        ends = model.is_terminal[:count]
        columns[action_title] = [
            "(terminal)" if end else ", ".join(names)
            for names, end in zip(actions, ends, strict=True)
        ]
    sections: list[Section] = [Table(title, columns), *view.omitted(model.n_states, "states")]
    if model.layout is not None and model.layout.axes and model.layout.is_line:
        name, points = model.layout.axes[0]
        sections.append(Curve(f"{value_word(model).capitalize()} by {name}", points, values, name))
    return sections


def value_word(model: Model) -> str:
    return "value" if model.word == "reward" else f"{model.word} to go"


def _value_maps(
    model: Model, values: Numbers, marked: Mask | None, view: View, title: str, action_title: str
) -> list[Section]:
    layout = model.layout
    assert layout is not None
    digits = view.digits
    if layout.state_at.shape[1] > _MOST_COLUMNS:  # Only a sketch fits, so spend the room on cells.
        largest = np.abs(values[finite(values)]).max(initial=0)
        digits = max(digits - len(str(int(largest))), 0) if largest < 1e12 else digits
    shade = shades(model.signed(values))
    symbol_of = symbols(model)
    joint = "" if not "".join(layout.glyphs).isascii() else "|"

    def numbers(states: Indices) -> list[str]:
        return column_text(values[states], digits)

    def marks(states: Indices, most: int = _MOST_TIES_IN_A_CELL) -> list[str]:
        if marked is None:
            return list(symbol_of[states])
        actions = marked_actions(model, marked, states, layout.glyphs)
        ends = [symbol or "·" for symbol in symbol_of[states]]
        return [
            joint.join(glyphs[:most]) + "…" * (len(glyphs) > most) if glyphs else end
            for glyphs, end in zip(actions, ends, strict=True)
        ]

    def cells(*lines: Callable[[Indices], list[str]]) -> Callable[[Indices], list[Cell]]:
        def draw(states: Indices) -> list[Cell]:
            texts = zip(*(line(states) for line in lines), strict=True)
            return [Cell(text, float(s)) for text, s in zip(texts, shade[states], strict=True)]

        return draw

    title += layout.legend
    key = [Note(f"{layout.key}.")] if layout.key and marked is not None else []
    if layout.state_at.size <= _MOST_MAP_CELLS:
        whole = board(layout, title, cells(numbers, marks))
        if fits(whole, view):
            return [whole, *key]
    sections = fitted_board(layout, title, cells(numbers), view)
    if marked is not None:
        most = _MOST_TIES_IN_A_CELL if layout.state_at.shape[1] <= _MOST_COLUMNS else 1
        drawn = cells(lambda states: [m.rstrip("…") for m in marks(states, most)])
        title = action_title.capitalize() + ("" if most > 1 else " (the first, where several tie)")
        sections += [*fitted_board(layout, title, drawn, view), *key]
    return sections
