"""Judges of numbers, tables of numbers, beliefs and sets."""

from collections.abc import Mapping, Sequence
from typing import Any

from mdpcli.formats.tree import Entries, Items, Node, Text, text_at
from mdpcli.grading.marks import Judge, Marks
from mdpcli.grading.reading import Actions, Spellings, by_state, names_in, number_in
from mdpcli.model.model import Model


class NumberJudge(Judge):
    def __init__(self, value: float, tolerance: float) -> None:
        self._value, self._tolerance = value, tolerance

    def key(self) -> Any:
        return self._value if abs(self._value) < float("inf") else str(self._value)

    def accepts(self, given: float | None) -> bool:
        if given is None or given == self._value:
            return given is not None
        # An answer that is off by exactly the tolerance is within it, however it was rounded.
        return (
            abs(given - self._value)
            <= self._tolerance + 1e-13 * min(abs(given), abs(self._value)) + 1e-13 * self._tolerance
        )

    def mark(self, answer: Node) -> Marks:
        given = number_in(answer)
        return Marks(1).misshapen("a number") if given is None else Marks(1, self.accepts(given))


class WordJudge(Judge):
    """One of some right words."""

    def __init__(self, right: Sequence[str], spellings: Spellings) -> None:
        self._right, self._spellings = right, spellings

    def key(self) -> Any:
        return self._right[0]

    def mark(self, answer: Node) -> Marks:
        names = (
            self._spellings.listed(answer)
            if isinstance(self._spellings, Actions)
            else names_in(answer, self._spellings)
        )
        return Marks(1, set(names) <= set(self._right)) if names else Marks(1).misshapen("a name")


class SetJudge(Judge):
    """The entries are the members of either set, so that listing everything earns little."""

    def __init__(self, members: Sequence[str], spellings: Spellings) -> None:
        self._members, self._spellings = members, spellings

    def key(self) -> Any:
        return list(self._members)

    def mark(self, answer: Node) -> Marks:
        if isinstance(answer, Entries) and not any(answer.values()):  # YAML's reading of {a, b}
            answer = Items(answer)
        names = (
            self._spellings.listed(answer)
            if isinstance(self._spellings, Actions)
            else names_in(answer, self._spellings)
        )
        if names is None or answer == "":
            return Marks(len(self._members)).misshapen("a list of names")
        given, members = set(names) - {None}, set(self._members)
        return Marks(len(given | members) + names.count(None), len(given & members))


class TableJudge(Judge):
    """A mapping whose entries each have a judge of their own. Those in `free` earn nothing."""

    def __init__(
        self,
        parts: Mapping[str, Judge],
        spellings: Spellings | None = None,
        model: Model | None = None,
        free: Mapping[str, Judge | None] | None = None,
        upside_down: bool = False,
    ) -> None:
        """With `model` the keys are its states, and the answer may be a map or a list."""
        self._parts, self._model, self._free, self._upside_down = (
            parts,
            model,
            free or {},
            upside_down,
        )
        self._spellings = spellings or Spellings([*parts, *self._free])
        self._sizes = {name: part.mark(Text()).entries for name, part in parts.items()}

    def key(self) -> Any:
        return {name: part.key() for name, part in self._parts.items()}

    def _entries(self, answer: Node) -> Entries | None:
        if self._model is not None:
            return by_state(answer, self._model, self._upside_down) if answer else Entries()
        if isinstance(answer, Items) and len(answer) == len(self._parts):
            return Entries(zip((text_at(name, None) for name in self._parts), answer, strict=True))
        return answer if isinstance(answer, Entries) else None

    def mark(self, answer: Node) -> Marks:
        entries = self._entries(answer)
        if entries is None:
            shape = "a table by state" if self._model else "a table"
            mapped = self._model is not None and self._model.layout is not None
            return Marks(sum(self._sizes.values())).misshapen(
                shape + ", or laid out like the map" * mapped
            )
        marks, strays = Marks(0), list[Text]()
        given = self._spellings.entries(entries, strays)
        marks.strays = [(name, self._spellings) for name in strays]
        for name, part in self._parts.items():
            node = given.get(name)
            if node is None or node == "":
                marks.entries += self._sizes[name]
                marks.missing.append(name)
                continue
            inner = part.mark(node)
            marks.entries, marks.right = marks.entries + inner.entries, marks.right + inner.right
            marks.strays += inner.strays
            if inner.share < 1:
                marks.missing += [f"{name} {other}" for other in inner.missing]
                marks.wrong += [f"{name} {other}" for other in inner.wrong] or [name] * (
                    not inner.missing
                )
        for name, judge in self._free.items():
            if (
                judge is not None
                and number_in(given.get(name)) is not None
                and judge.mark(given[name]).share < 1
            ):
                marks.wrong_for_nothing.append(name)
        return marks


class BeliefJudge(TableJudge):
    """An impossible state may be left out, and becomes an entry only if it is given some weight."""

    def __init__(
        self, belief: Mapping[str, float], model: Model, tolerance: float, upside_down: bool
    ) -> None:
        parts = {state: NumberJudge(chance, tolerance) for state, chance in belief.items()}
        zero = NumberJudge(0, tolerance)
        super().__init__(
            parts, None, model, {s: zero for s in model.states if s not in parts}, upside_down
        )

    def mark(self, answer: Node) -> Marks:
        marks = super().mark(answer)
        marks.entries += len(marks.wrong_for_nothing)
        marks.wrong, marks.wrong_for_nothing = marks.wrong + marks.wrong_for_nothing, []
        if marks.missing:  # Naming them would tell which states are possible.
            marks.remarks.append(f"It leaves out {len(marks.missing)} of the possible states.")
            marks.missing = []
        return marks


class SeriesJudge(TableJudge):
    """Tables by iteration or step: {1: ..., 2: ...}, a list of them, or the command's own JSON."""

    def __init__(self, parts: Mapping[str, Judge], counter: str, content: str) -> None:
        super().__init__(parts, free={"0": None})
        self._counter, self._content = counter, content

    def _entries(self, answer: Node) -> Entries | None:
        if isinstance(answer, Entries):
            return Entries((text_at(k.lstrip("VvkK_= "), k.line), v) for k, v in answer.items())
        if not isinstance(answer, Items):
            return None
        labels = ["0", *self._parts] if len(answer) == len(self._parts) + 1 else list(self._parts)
        entries = Entries()
        for label, item in zip(labels, answer, strict=False):
            if isinstance(item, Entries) and self._content in item:
                label, item = str(item.get(Text(self._counter), label)), item[Text(self._content)]
            entries[text_at(label, None)] = item
        return entries
