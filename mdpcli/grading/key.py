"""The result of `grade --key`."""

import json
from collections.abc import Iterator
from typing import Any

from mdpcli.formats.table_writer import scalar
from mdpcli.render.sections import Note, Section, Table, View
from mdpcli.results.result import Result


class Key(Result):
    """A submission that earns full marks. Its default format is YAML."""

    formats = ("table", "json", "csv", "tsv")
    is_a_file = True

    def __init__(self, answers: dict[str, Any]) -> None:
        self.answers = answers

    def document(self) -> dict[str, Any]:
        return self.answers

    def table(self) -> Table:
        def rows(keys: tuple[str, ...], value: Any) -> Iterator[tuple[Any, ...]]:
            if isinstance(value, dict):
                for key, inner in value.items():
                    yield from rows((*keys, key), inner)
            else:
                for item in (value or ["[]"]) if isinstance(value, list) else [value]:
                    yield *(*keys, "", "")[:3], item

        found = [row for id, answer in self.answers.items() for row in rows((id,), answer)]
        return Table.of_rows(("question", "state", "action", "value"), found)

    def sections(self, view: View) -> list[Section]:
        return [Note(line) for line in self.render().decode().splitlines()]

    def render(self, format: str = "table", digits: int | None = None) -> bytes:
        if format != "table":
            return super().render(format)
        return "".join(
            f"{scalar(id)}: {_flow(answer)}\n" for id, answer in self.answers.items()
        ).encode()


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return (
            "{" + ", ".join(f"{scalar(key)}: {_flow(inner)}" for key, inner in value.items()) + "}"
        )
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    return scalar(value) if isinstance(value, str) else json.dumps(value)
