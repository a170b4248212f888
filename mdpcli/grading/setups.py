"""A command with its problem and flags: what a question asks, or what a student did in its place."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import mdpcli
from mdpcli import messages
from mdpcli.model.model import Model

COMMANDS = ("solve", "evaluate", "learn", "belief", "plan")


def command_named(name: str) -> Callable[..., Any]:
    command: Callable[..., Any] = getattr(mdpcli, name)
    return command


@dataclass(frozen=True)
class Setup:
    command: str
    model: Model | None  # None only for a replay with no problem
    options: Mapping[str, Any]
    scale: float = 1.0  # every number of the answer is multiplied by this
    upside_down: bool = False  # the answer is read with the map's rows reversed

    def with_options(self, **changes: Any) -> "Setup":
        return replace(self, options={**self.options, **changes})

    def with_model(self, **changes: Any) -> "Setup":
        assert self.model is not None
        return replace(self, model=replace(self.model, recipe=None, **changes))

    @cached_property
    def result(self) -> Any:
        with messages.listening(messages.Listener()):
            return command_named(self.command)(self.model, **self.options)
