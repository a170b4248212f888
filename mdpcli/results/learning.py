"""The result of `learn`."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from mdpcli.errors import listing
from mdpcli.learning.comparison import Comparison, compare
from mdpcli.learning.online import Learnt
from mdpcli.learning.runs import Mean
from mdpcli.model.arrays import Indices, Mask, Numbers, first_marked, reduce_runs
from mdpcli.model.model import Model
from mdpcli.model.policy import Policy
from mdpcli.render import states
from mdpcli.render.data import json_number, json_numbers
from mdpcli.render.sections import Cells, Curve, Note, Section, Table, View
from mdpcli.render.text import counted, number_text
from mdpcli.results.result import Result, heading, title_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from mdpcli.results.updates import Updates

_NAMES = {
    "q": "Q-learning",
    "sarsa": "SARSA",
    "expected-sarsa": "expected SARSA",
    "double-q": "double Q-learning",
    "td": "TD prediction",
    "mc": "Monte Carlo prediction",
}
_SHOWN_SETTINGS = ("learning_rate", "epsilon", "temperature", "trace_decay", "max_steps", "seed")


def _binned(values: Numbers, bins: int) -> tuple[Numbers, Numbers]:
    """The middle episode and the mean of each of at most `bins` runs of episodes."""
    edges = np.unique(np.linspace(0, len(values), bins + 1).astype(int))
    return (edges[:-1] + edges[1:] + 1) / 2, np.add.reduceat(values, edges[:-1]) / np.diff(edges)


class Learning(Result):
    """What was learnt, in the file's own sign. With several runs, the mean over them."""

    def __init__(
        self, model: Model, settings: Mapping[str, Any], target: Policy | None, has_truth: bool
    ) -> None:
        """`target` is the policy whose values are estimated, if that is not the optimal one."""
        self.model, self.settings = model, settings
        self.algorithm: str = settings["algo"]
        self.steps = 0
        self.updates: Updates | None = None
        self._target, self._has_truth = target, has_truth
        self._predicts = self.algorithm in ("td", "mc")
        self._q, self._values, self._returns = Mean(), Mean(), Mean()
        self.visited: Mask = np.zeros(model.n_states, dtype=bool)

    def add(self, run: Learnt) -> None:
        model, live = self.model, ~self.model.is_terminal
        values = model.terminal_value.copy()
        if self._predicts:
            values[live] = run.q
            self.visited[live] |= run.visits > 0
        else:
            terms = run.q if self._target is None else run.q * self._target.weights
            combine = np.maximum if self._target is None else np.add
            values[live] = reduce_runs(combine, terms, model.first_pair, 0)[live]
            self.visited |= reduce_runs(np.logical_or, run.visits > 0, model.first_pair, False)
        for mean, sample in (
            (self._q, run.q),
            (self._values, values),
            (self._returns, run.returns),
        ):
            mean.add(sample)
        self.steps += run.steps

    @property
    def values(self) -> Numbers:
        return self.model.signed(self._values.mean)

    @property
    def returns(self) -> Numbers:
        return self.model.signed(self._returns.mean)

    @property
    def episodes(self) -> int:
        return len(self._returns.mean)

    @property
    def pair_q(self) -> Numbers | None:
        return None if self._predicts else self.model.signed(self._q.mean)

    @property
    def q(self) -> dict[str, dict[str, Any]] | None:
        return None if self.pair_q is None else states.pairs_by_state(self.model, self.pair_q)

    @cached_property
    def greedy(self) -> Mask | None:
        """The pairs that have their state's best Q."""
        if self._predicts:
            return None
        best = reduce_runs(np.maximum, self._q.mean, self.model.first_pair, 0)
        return np.asarray(self._q.mean == best[self.model.pair_state], dtype=bool)

    @property
    def choice(self) -> Indices | None:
        return None if self.greedy is None else first_marked(self.greedy, self.model.first_pair)

    @property
    def policy(self) -> dict[str, str] | None:
        return None if self.choice is None else states.policy_by_state(self.model, self.choice)

    @property
    def unvisited(self) -> list[str]:
        return self.model.states.take(np.flatnonzero(~self.visited & ~self.model.is_terminal))

    @cached_property
    def comparison(self) -> Comparison | None:
        """Against the exact solution, which is found when this is first asked for."""
        if not self._has_truth:
            return None
        return compare(self.model, self._values.mean, self.visited, self.choice, self._target)

    def document(self) -> dict[str, Any]:
        model, comparison = self.model, self.comparison
        document = heading(model, self.settings) | {
            "objective": model.objective,
            "algorithm": self.algorithm,
            "seed": self.settings["seed"],
            "episodes": self.episodes,
            "steps": self.steps,
            "values": states.by_state(model, self.values),
            "q": self.q,
            "policy": self.policy,
            "unvisited": self.unvisited,
            "comparison": comparison
            and {k: json_number(v) for k, v in comparison._asdict().items()},
        }
        if self._returns.count > 1:
            document["intervals"] = self._intervals()
        if self.updates is not None:
            document["trace"] = self.updates.document()
        return document | {"returns": json_numbers(self.returns)}

    def _ends(self, mean: Mean) -> tuple[Numbers, Numbers]:
        centre = self.model.signed(mean.mean)
        return centre - mean.margin, centre + mean.margin

    def _intervals(self) -> dict[str, Any]:
        def spans(mean: Mean) -> Sequence[Any]:
            return list(zip(*map(json_numbers, self._ends(mean)), strict=True))

        model = self.model
        q: dict[str, dict[str, Any]] = {}
        if not self._predicts:
            names = model.states.take(model.pair_state), model.actions.take(model.pair_action)
            for state, action, span in zip(*names, spans(self._q), strict=True):
                q.setdefault(state, {})[action] = span
        values = dict(zip(model.states, spans(self._values), strict=True))
        return {"values": values, "q": q or None, "returns": spans(self._returns)}

    def table(self) -> Table:
        model = self.model
        columns: dict[str, Cells] = {"state": model.states[:], "value": self.values}
        if self._values.count > 1:
            columns["low"], columns["high"] = self._ends(self._values)
        if self.choice is not None and self.pair_q is not None:
            columns["action"] = states.chosen_actions(model, self.choice)
            if self.settings["q"]:
                columns |= states.action_columns(model, self.pair_q, model.n_states, "q:{}")
        return Table("", columns)

    def _title(self) -> str:
        return f"{title_of(self.model)}: learnt by {_NAMES[self.algorithm]}"

    def sections(self, view: View) -> list[Section]:
        model, replayed = self.model, self.settings["replay"] is not None
        sections: list[Section] = [] if self.updates is None else [self.updates.working()]
        sections += states.value_sections(
            model, self.values, self.greedy, view, self._title(), "greedy actions"
        )
        if self.pair_q is not None and (self.settings["q"] or replayed):
            sections += states.q_sections(model, self.pair_q, view)
        if not replayed and self.episodes > 1:
            title = f"Total {model.word} of an episode"
            sections.append(Curve(title, *_binned(self.returns, 100), "episode"))
        return [*sections, *map(Note, self._summary(view))]

    def _summary(self, view: View) -> list[str]:
        runs, unvisited = (
            self._returns.count,
            np.flatnonzero(~self.visited & ~self.model.is_terminal),
        )
        used = (
            f"{key.replace('_', ' ')} {self.settings[key]}"
            for key in _SHOWN_SETTINGS
            if self.settings[key] not in (None, 0) or key == "seed"
        )
        size = f"{counted(self.episodes, 'episode')}, {counted(self.steps // runs, 'step')}"
        lines = [f"{f'The mean of {runs} runs of ' if runs > 1 else ''}{size}; {', '.join(used)}."]
        if (margin := self._values.margin) is not None:
            lines.append(
                f"Each value's 95% interval is within ± {number_text(float(margin.max()), view.digits)}."
            )
        if len(unvisited):
            names = listing(self.model.states.take(unvisited[:9]))
            lines.append(f"Never visited: {counted(len(unvisited), 'state')} ({names}).")
        else:
            lines.append("Every state was visited.")
        if self.comparison is not None:
            error, loss = (
                x if x is None else number_text(float(x), view.digits) for x in self.comparison
            )
            lines.append(f"Against the exact solution, visited states are off by at most {error}.")
            if loss is not None:
                lines.append(
                    f"From the start, the greedy policy {'is optimal' if loss == '0' else f'loses {loss}'}."
                )
        return lines

    def draw(self, figure: "Figure") -> None:
        axes = figure.subplots()
        axes.plot(*_binned(self.returns.astype(float), 300), label="mean")
        if self._returns.count > 1:
            (episode, low), (_, high) = (_binned(end, 300) for end in self._ends(self._returns))
            axes.fill_between(
                episode, low, high, alpha=0.25, label=f"95% interval, {self._returns.count} runs"
            )
            axes.legend()
        axes.set(title=self._title(), xlabel="episode", ylabel=f"total {self.model.word}")
