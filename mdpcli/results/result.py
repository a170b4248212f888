"""What all results can do: show themselves in any format."""

import io
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from mdpcli.errors import InputError, require_choice
from mdpcli.model.model import Model
from mdpcli.render import data
from mdpcli.render.sections import Section, Table, View

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from rich.console import Console

FORMATS = ("table", "json", "csv", "tsv", "markdown", "latex", "html", "npz")
DEFAULT_DIGITS = 4
_NOTEBOOK_WIDTH = 200


class Result(ABC):
    """A command's outcome. A subclass gives three views of it, and gets every format."""

    formats: ClassVar[tuple[str, ...]] = FORMATS
    exit_code = 0
    is_a_file = False  # its default form is data, which a terminal must not wrap

    @abstractmethod
    def document(self) -> dict[str, Any]:
        """What `--format json` prints."""

    @abstractmethod
    def table(self) -> Table:
        """The one tidy table that CSV and .npz hold."""

    @abstractmethod
    def sections(self, view: View) -> list[Section]:
        """The report for people."""

    def draw(self, figure: "Figure") -> None:
        """Draw on a Matplotlib figure what `--plot` writes."""
        raise InputError("this result has nothing to plot")

    def show(self, console: "Console", digits: int | None = None) -> None:
        """Print the report on a Rich console."""
        from mdpcli.render import terminal

        view = View(DEFAULT_DIGITS if digits is None else digits, console.width)
        terminal.show(self.sections(view), console, view.digits)

    def render(self, format: str = "table", digits: int | None = None) -> bytes:
        """The result in one of its `formats`. JSON always has full precision."""
        require_choice("--format", format, self.formats)
        if format == "json":
            return data.to_json(self.document())
        if format in ("csv", "tsv"):
            return data.to_csv(self.table(), digits, "," if format == "csv" else "\t")
        if format == "npz":
            return data.to_npz(self.table())
        if format == "table":
            from rich.console import Console

            text = io.StringIO()
            self.show(Console(file=text, width=80, color_system=None, force_jupyter=False), digits)
            return text.getvalue().encode()
        return self._written(format, View(DEFAULT_DIGITS if digits is None else digits)).encode()

    def _written(self, format: str, view: View) -> str:
        from mdpcli.render.documents import WRITERS

        return WRITERS[format](view.digits).write(self.sections(view))

    def __repr__(self) -> str:
        return self.render().decode()

    def _repr_html_(self) -> str:
        return self._written("html", View(DEFAULT_DIGITS, _NOTEBOOK_WIDTH))


def heading(model: Model, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The first keys of every JSON result."""
    problem = {
        "discount": model.discount,
        "horizon": model.horizon,
        "parameters": {name: float(value) for name, value in model.parameters.items()},
    }
    used = {key: data.json_number(value) for key, value in {**problem, **settings}.items()}
    return {"problem": model.source, "settings": used}


def title_of(model: Model) -> str:
    return model.name or model.source
