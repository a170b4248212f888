"""Where a model's states lie on a map, for drawing."""

from collections.abc import Sequence
from dataclasses import dataclass

from mdpcli.model.arrays import Indices, Numbers


@dataclass(frozen=True, eq=False)
class Layout:
    """Rows and columns of cells, top row first. Some states, such as `done`, have no cell."""

    state_at: Indices  # (rows, columns); -1 where a cell is no state
    row_labels: Sequence[str]
    column_labels: Sequence[str]
    glyphs: list[str]  # (actions,) what a cell shows for an action
    symbols: list[str]  # the map's distinct symbols; "" for a free cell, "#" for a wall
    symbol_at: Indices  # (rows, columns), into `symbols`
    axes: tuple[tuple[str, Numbers], ...] = ()  # a system's variables and points: across, then up
    key: str = ""  # what the glyphs stand for, if that is not plain

    @property
    def is_line(self) -> bool:
        """Whether the states are the points of a single variable."""
        return len(self.axes) == 1

    @property
    def legend(self) -> str:
        """What the axes mean, to follow a title."""
        return f" ({self.axes[0][0]} across, {self.axes[1][0]} up)" if len(self.axes) == 2 else ""
