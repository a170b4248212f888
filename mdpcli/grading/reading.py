"""An answer as a student types it. It is only ever read as names and plain numbers."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping

from mdpcli.errors import InputError, quoted, suggestion
from mdpcli.formats.numbers import plain_number
from mdpcli.formats.tree import Entries, Items, Node, Text, text_at
from mdpcli.model.model import Model

_INFINITY = re.compile(r"([-+−]?)(?:\.?inf(?:inity)?|∞)", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"(?![-+−]?[1-9]\d{0,2},\d{3}$)[-+−]?\d*,\d+(?:[eE][-+]?\d+)?\s*%?")
_ARROWS = {
    **dict.fromkeys(("↑", "^", "⬆", "u", "n", "north"), "up"),
    **dict.fromkeys(("↓", "v", "⬇", "d", "s", "south"), "down"),
    **dict.fromkeys(("←", "<", "⬅", "<-", "l", "w", "west"), "left"),
    **dict.fromkeys(("→", ">", "➡", "->", "r", "e", "east"), "right"),
    "↖": "up-left",
    "↗": "up-right",
    "↙": "down-left",
    "↘": "down-right",
}


def number_in(node: Node | None) -> float | None:
    """None for whatever is not one number: nothing, NaN, words or a formula."""
    if not isinstance(node, Text):
        return None
    text = node.strip()
    if infinity := _INFINITY.fullmatch(text):
        return math.inf if infinity[1] in ("", "+") else -math.inf
    return plain_number(
        text.replace(",", ".") if "," in text and _DECIMAL_COMMA.fullmatch(text) else text
    )


class Spellings:
    """Finds a name as written, or in another letter case if only one name fits."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = dict.fromkeys(names)
        self._folded: dict[str, str | None] = {}
        for name in self._names:
            folded = self._fold(name)
            self._folded[folded] = None if folded in self._folded else name

    @staticmethod
    def _fold(name: str) -> str:
        return unicodedata.normalize("NFC", "".join(name.split()).strip("()")).casefold()

    def find(self, written: str) -> str | None:
        return str(written) if written in self._names else self._folded.get(self._fold(written))

    def entries(self, given: Mapping[Text, Node], strays: list[Text]) -> dict[str, Node]:
        """By their proper names. A name given twice is left empty, so that hedging earns nothing."""
        found: dict[str, Node] = {}
        for written, node in given.items():
            name = self.find(written)
            if name is None:
                strays.append(written)
            else:
                found[name] = text_at("", written.line) if name in found else node
        return found

    def unknown(self, written: Text) -> InputError:
        return InputError(
            f"unknown name {quoted(written)}{suggestion(written, self._names)}", written
        )


def names_in(node: Node | None, spellings: Spellings) -> list[str | None] | None:
    """A list of names, or text that holds them. None stands for one that is unknown."""
    if isinstance(node, Text):
        whole = spellings.find(node)
        words = node.strip("[]{} \n").split()
        if whole is None and not all(map(spellings.find, (word.strip(",;") for word in words))):
            words = re.split(r"[\s,;|/]+", node.strip("[]{} \n"))
        return (
            [whole]
            if whole
            else [spellings.find(word.strip(",;")) for word in words if word.strip(",;")]
        )
    if isinstance(node, Items) and all(isinstance(item, Text) for item in node):
        return [spellings.find(str(item)) for item in node]
    return None


class Actions(Spellings):
    """On a grid, arrows and compass points name the moves too."""

    def __init__(self, model: Model) -> None:
        super().__init__(model.actions)
        self._has_arrows = model.layout is not None and not model.layout.axes

    def find(self, written: str) -> str | None:
        found = super().find(written)
        if found is None and self._has_arrows:
            return super().find(_ARROWS.get(written.strip().lower().rstrip("\ufe0f"), ""))
        return found

    def listed(self, node: Node | None) -> list[str | None] | None:
        names = names_in(node, self)
        if (
            names == [None]
            and isinstance(node, Text)
            and not any(map(str.isalnum, node.replace("v", "")))
        ):
            return [self.find(arrow) for arrow in node.strip()]
        return names


def by_state(node: Node, model: Model, upside_down: bool = False) -> Entries | None:
    """A mapping as it is; a map, or a list in the order of the states, as a mapping."""
    layout = model.layout
    if isinstance(node, Entries):
        if not upside_down or layout is None:
            return node
        pairs = zip(
            layout.state_at.ravel().tolist(), layout.state_at[::-1].ravel().tolist(), strict=True
        )
        mirror = {model.states[a]: model.states[b] for a, b in pairs if min(a, b) >= 0}
        return Entries(
            (text_at(mirror.get(name, name), name.line), value) for name, value in node.items()
        )
    rows = _rows(node)
    if layout is not None and rows is not None and len(rows) == len(layout.state_at):
        cells = _laid_out(rows[::-1] if upside_down else rows, model)
        if cells is not None:
            return cells
    flat = node if isinstance(node, Items) else rows[0] if rows and len(rows) == 1 else []
    live = [name for name, ends in zip(model.states, model.is_terminal, strict=True) if not ends]
    for names in (model.states, live):
        if len(flat) == len(names) and not upside_down:
            return Entries(
                (text_at(name, node.line), cell) for name, cell in zip(names, flat, strict=True)
            )
    return None


def _rows(node: Node) -> list[list[Node]] | None:
    lines = (
        [text_at(line, node.line) for line in node.splitlines() if line.strip()]
        if isinstance(node, Text)
        else node
    )
    rows: list[list[Node]] = []
    for line in lines:
        if isinstance(line, Entries):
            return None
        rows.append(
            list(line) if isinstance(line, Items) else [text_at(c, line.line) for c in _cells(line)]
        )
    return rows


def _cells(line: str) -> list[str]:
    for separator in "\t;|":
        if separator in line:
            return [cell.strip() for cell in line.strip("| ").split(separator)]
    words = line.split()
    if len(words) == 1 and "," in line:
        return line.strip().split(",")
    return [word.rstrip(",") for word in words]


def _laid_out(rows: list[list[Node]], model: Model) -> Entries | None:
    """A row may have every cell, or leave out the walls, or the terminal states too."""
    assert model.layout is not None
    entries = Entries()
    for row, cells in zip(rows, model.layout.state_at.tolist(), strict=True):
        if len(row) == 1 < len(cells) and isinstance(row[0], Text) and number_in(row[0]) is None:
            row = [text_at(symbol, row[0].line) for symbol in row[0]]
        states = [state for state in cells if state >= 0]
        fitting = [
            s
            for s in (cells, states, [s for s in states if not model.is_terminal[s]])
            if len(s) == len(row)
        ]
        if not fitting:
            return None
        for state, cell in zip(fitting[0], row, strict=True):
            # A terminal cell often holds the map's symbol, which is no answer.
            if state >= 0 and not (model.is_terminal[state] and number_in(cell) is None):
                entries[text_at(model.states[state], cell.line)] = cell
    return entries
