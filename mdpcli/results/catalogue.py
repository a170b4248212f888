"""The result of `examples`: the bundled problems."""

from collections.abc import Mapping
from typing import Any

from mdpcli.render.sections import Note, Section, Table, View
from mdpcli.results.result import Result


class Catalogue(Result):
    def __init__(self, titles: Mapping[str, str]) -> None:
        self.titles = titles

    def document(self) -> dict[str, Any]:
        examples = [{"name": name, "title": title} for name, title in self.titles.items()]
        return {"problem": None, "settings": {}, "examples": examples}

    def table(self) -> Table:
        return Table("", {"name": list(self.titles), "title": list(self.titles.values())})

    def sections(self, view: View) -> list[Section]:
        return [
            self.table(),
            Note("Try `mdp solve example:grid`; `mdp examples grid` prints its file."),
        ]
