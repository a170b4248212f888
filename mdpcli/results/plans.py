"""The result of `plan`."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from mdpcli.errors import listing
from mdpcli.model.arrays import Mask
from mdpcli.model.model import Model
from mdpcli.model.strategy import ANY_OBSERVATION, LOOK, NO_CLAIM, STOP
from mdpcli.planning.backprojection import backprojection
from mdpcli.planning.request import Planned, Request
from mdpcli.render import dot
from mdpcli.render.data import json_number
from mdpcli.render.sections import Branch, Note, Section, Table, View
from mdpcli.render.text import counted, number_text
from mdpcli.results.result import FORMATS, Result, heading, title_of

_KEYS = (
    "worst_case_steps",
    "success_probability",
    "expected_steps",
    "value",
    "lower_bound",
    "upper_bound",
)
_MOST_BRANCHES = 40
_DEEPEST_BRANCH = 12
_MOST_ACTIONS_SHOWN = 12


class Backprojections(Result):
    """From where each action may reach the targets (weak), and from where it must (strong)."""

    def __init__(self, model: Model, settings: Mapping[str, Any], targets: Mask) -> None:
        self.model, self.settings, self._targets = model, settings, targets

    def under(self, action: int | None) -> dict[str, list[str]]:
        found = backprojection(self.model, self._targets, action)
        return {
            kind: self.model.states.take(np.flatnonzero(states))
            for kind, states in found._asdict().items()
        }

    def entries(self) -> dict[str, Any]:
        by_action = {name: self.under(action) for action, name in enumerate(self.model.actions)}
        return {"backprojections": {**self.under(None), "by_action": by_action}}

    def document(self) -> dict[str, Any]:
        return heading(self.model, self.settings) | self.entries()

    def table(self, most: int | None = None) -> Table:
        rows = [*map(self.under, range(len(self.model.actions))), self.under(None)]
        columns = {
            k: [listing(row[k], most or len(row[k])) for row in rows] for k in ("weak", "strong")
        }
        return Table(
            "Backprojections of the targets", {"action": [*self.model.actions, "(some)"], **columns}
        )

    def sections(self, view: View) -> list[Section]:
        return [self.table(None if view.width is None else 12)]


class Plan(Result):
    """A strategy and what it achieves, in the file's own sign. A figure that does not apply is None."""

    formats = (*FORMATS, "dot")

    def __init__(
        self,
        model: Model,
        planned_in: Model,
        settings: Mapping[str, Any],
        request: Request,
        planned: Planned,
    ) -> None:
        """`planned_in` is the model, or the one with its like states merged."""
        self.model, self.settings, self._planned, self._planned_in = (
            model,
            settings,
            planned,
            planned_in,
        )
        self.strategy, self.information_states = planned.strategy, planned.information_states
        self.request = request
        figures: dict[str, Any] = dict.fromkeys(_KEYS) | planned.figures
        if settings["goal"] == "reward" and model.word != "reward":
            signed = {
                k: None if figures[k] is None else model.signed(figures[k]) for k in _KEYS[3:]
            }
            figures |= signed | {
                "lower_bound": signed["upper_bound"],
                "upper_bound": signed["lower_bound"],
            }
        self.figures = figures
        (
            self.worst_case_steps,
            self.success_probability,
            self.expected_steps,
            self.value,
            self.lower_bound,
            self.upper_bound,
        ) = (figures[key] for key in _KEYS)

    def _action(self, node: int) -> str | None:
        action = self.strategy.action[node]
        return self.model.actions[action] if action >= 0 else None

    @property
    def action(self) -> str | None:
        """The first one; None if it depends on a first observation, or if none is needed."""
        return self._action(0)

    @property
    def first_actions(self) -> list[str]:
        """The first action, and those known to be as good."""
        ties = self.model.actions.take(np.array(self._planned.first_actions))
        return [] if self.action is None else list(dict.fromkeys([self.action, *ties]))

    @property
    def repeats_from(self) -> int | None:
        """Where in `plan` a sensorless strategy that never ends goes back to."""
        return self._line()[1] if self.model.sensor is None else None

    def _line(self) -> tuple[list[str], int | None]:
        """A sensorless strategy's actions, and the one that it goes back to, if it never ends."""
        visited: dict[int, int] = {}
        node: int | None = 0
        while (
            node is not None
            and node not in visited
            and self.strategy.action[node] != STOP
            and len(visited) != self.model.horizon
        ):
            visited[node] = len(visited)
            node = self.strategy.after(node, ANY_OBSERVATION)
        actions = self.model.actions.take(self.strategy.action[list(visited)])
        if self.model.horizon and node in visited:
            loop = actions[visited[node] :]
            return (actions + loop * self.model.horizon)[: self.model.horizon], None
        return actions, None if node is None else visited.get(node)

    @property
    def plan(self) -> list[str] | None:
        return self._line()[0] if self.model.sensor is None else None

    def _seen(self, observation: int) -> str:
        sensor = self.model.sensor
        return (
            "*"
            if sensor is None or observation == ANY_OBSERVATION
            else sensor.observations[observation]
        )

    def _known(self, node: int) -> dict[str, Any]:
        known = self._planned.knowledge and self._planned.knowledge(node)
        if known is None:
            return {}
        if isinstance(known, np.ndarray) or self.settings["mode"] == "set":
            return {
                "states": self._planned_in.states.take(
                    known if isinstance(known, np.ndarray) else known.states
                )
            }
        return {
            "belief": dict(
                zip(
                    self._planned_in.states.take(known.states),
                    known.probability.tolist(),
                    strict=True,
                )
            )
        }

    def _claim(self, node: int) -> int:
        return NO_CLAIM if self.strategy.claim is None else int(self.strategy.claim[node])

    def _nodes(self) -> Iterator[dict[str, Any]]:
        names = {
            seen: self._seen(seen) for seen in np.unique(self.strategy.edge_observation).tolist()
        }
        actions = self.model.actions[:]
        for node, action in enumerate(self.strategy.action.tolist()):
            following = {
                names[seen]: f"n{target}" for seen, target in self.strategy.edges(node).items()
            }
            entry = {
                "action": actions[action] if action >= 0 else None,
                "next": following,
                **self._known(node),
            }
            entry |= {"observe": True} if action == LOOK else {}
            entry |= {"goal": True} if self._claim(node) != NO_CLAIM else {}
            yield entry | (
                {"state": self.model.states[self._claim(node)]} if self._claim(node) >= 0 else {}
            )

    def document(self) -> dict[str, Any]:
        model, targets = self.model, self.strategy.targets
        document = heading(model, self.settings) | {
            "goal": self.settings["goal"],
            "mode": self.settings["mode"],
            "objective": model.objective,
            "method": self._planned.method,
            "action": self.action,
            "information_states": self.information_states,
            "plan": self.plan,
            "plan_repeats_from": self.repeats_from,
            **{key: json_number(value) for key, value in self.figures.items()},
        }
        if targets is not None:
            document["targets"] = model.states.take(np.flatnonzero(targets))
            document |= Backprojections(model, self.settings, targets).entries()
        if self.settings["classes"]:
            document["state_classes"] = self._planned_in.n_states
            rows = enumerate(self._planned.depths)
            document["depths"] = [
                {"depth": d, "histories": h if h < 2**63 else float(h), "classes": c}
                for d, (h, c) in rows
            ]
        return document | {
            "strategy": {f"n{node}": entry for node, entry in enumerate(self._nodes())}
        }

    def table(self) -> Table:
        rows = [
            (f"n{node}", entry["action"] or "", seen, target)
            for node, entry in enumerate(self._nodes())
            for seen, target in entry["next"].items() or [("", "")]
        ]
        return Table(
            "",
            dict(
                zip(("node", "action", "observation", "next"), zip(*rows, strict=True), strict=True)
            ),
        )

    def render(self, format: str = "table", digits: int | None = None) -> bytes:
        if format != "dot":
            return super().render(format, digits)
        statements = ["node [shape=box]"]
        for node in range(len(self.strategy.action)):
            style = ", peripheries=2" if self._claim(node) != NO_CLAIM else ""
            statements.append(
                f"n{node} [{dot.label(*filter(None, (self._doing(node), self._knowing(node))))}{style}]"
            )
            for target, seen in self._fork(node).items():
                statements.append(
                    f"n{node} -> n{target} [{dot.label(seen if self.model.sensor else '')}]"
                )
        return dot.digraph(statements)

    def _doing(self, node: int) -> str:
        if self.strategy.action[node] == LOOK:
            return "look"
        stop = "stop" if self._claim(node) == NO_CLAIM else "done"
        return stop if self._action(node) is None else f"do {self._action(node)}"

    def _knowing(self, node: int) -> str:
        known = self._known(node)
        if "belief" in known:
            state, chance = max(known["belief"].items(), key=lambda entry: entry[1])
            return f"{state} {chance:.3g}"
        return f"{{{listing(known['states'], 4)}}}" if known else ""

    def _fork(self, node: int) -> dict[int, str]:
        """Each node that may follow, with the observations that lead there."""
        edges, sensor = self.strategy.edges(node), self.model.sensor
        leads: dict[int, list[str]] = {}
        for seen in sorted(edges, key=lambda seen: seen == ANY_OBSERVATION):
            names = [self._seen(seen)]
            if seen == ANY_OBSERVATION and sensor is not None:
                rest = len(sensor.observations) - len(edges) + 1
                others = (
                    [name for o, name in enumerate(sensor.observations) if o not in edges]
                    if rest <= 2
                    else []
                )
                names = others or ["anything else" if len(edges) > 1 else "anything"]
            leads.setdefault(edges[seen], []).extend(names)
        return {target: " or ".join(names) for target, names in leads.items()}

    def _tree(self) -> list[Section]:
        """The nodes nearest the start. One that is met again is given by its label."""
        order, depth, came_from = [0], {0: 0}, {0: -1}
        opened: dict[int, dict[int, str]] = {}
        room = _MOST_BRANCHES
        for node in order:
            fork = self._fork(node)
            if (len(fork) <= room or not node) and depth[node] < _DEEPEST_BRANCH:
                opened[node], room = fork, room - len(fork)
                for target in (target for target in fork if target not in depth):
                    order.append(target)
                    depth[target], came_from[target] = depth[node] + 1, node
        again = {t for node, fork in opened.items() for t in fork if came_from[t] != node}
        labels = {
            node: n for n, node in enumerate((n for n in order if n in again and opened.get(n)), 1)
        }

        def branch(node: int, lead: str, is_first: bool) -> Branch:
            if node in labels and not is_first:
                return Branch(f"{lead}go to [{labels[node]}]")
            text = lead + (f"[{labels[node]}] " if node in labels else "") + self._doing(node)
            text += " ..." if node not in opened and self.strategy.action[node] != STOP else ""
            text += f"  ({known})" if (known := self._knowing(node)) else ""
            fork = opened.get(node, {})
            leads = {t: "then " if len(fork) == 1 else f"if {seen}: " for t, seen in fork.items()}
            return Branch(text, [branch(t, leads[t], came_from[t] == node) for t in fork])

        count = len(self.strategy.action)
        cut = any(node not in opened and self.strategy.action[node] != STOP for node in order)
        note = Note(f"The strategy has {count:,} nodes; --format json or dot gives them all.")
        return [branch(0, "", True), *[note] * cut]

    def sections(self, view: View) -> list[Section]:
        model, goal = self.model, self.settings["goal"]
        aim = {"reach": "reaching the targets", "localize": "finding the state"}.get(
            goal, f"the best total {model.word}"
        )
        sections: list[Section] = [Note(f"{title_of(model)}: a strategy for {aim}")]
        if model.sensor is None:
            actions, repeats = self._line()
            loop = "" if repeats is None else f"; then repeat from step {repeats + 1}"
            shown = listing(actions, len(actions) if view.width is None else 200)
            sections.append(Note(f"Plan: {shown or 'nothing needs doing'}{loop}."))
        else:
            sections += self._tree()
        if self._planned.depths:
            histories, classes = zip(*self._planned.depths, strict=True)
            sections.append(
                Table(
                    "", {"depth": range(len(classes)), "histories": histories, "classes": classes}
                )
            )
        if self.strategy.targets is not None and len(model.actions) <= _MOST_ACTIONS_SHOWN:
            sections.append(Backprojections(model, self.settings, self.strategy.targets).table(4))
        return [*sections, *map(Note, self._summary(view))]

    def _summary(self, view: View) -> Iterator[str]:
        text = {key: number_text(value, view.digits) for key, value in self.figures.items()}
        simplified = self.settings["memory"] is not None or self.settings["resolution"] is not None
        real = "In the real problem it" if simplified else "It"
        if text["worst_case_steps"]:
            yield f"{real} needs at most {counted(self.worst_case_steps, 'step')}."
        if text["success_probability"]:
            chance, steps = text["success_probability"], text["expected_steps"]
            yield f"{real} succeeds with probability {chance}, and takes {steps} steps on average."
        if text["value"]:
            kind = "worst-case" if self.settings["mode"] == "set" else "expected"
            if simplified or text["lower_bound"] == text["upper_bound"]:
                yield f"{real} gets {text['value']} as its {kind} total {self.model.word}."
            else:
                yield f"The best {kind} total is from {text['lower_bound']} to {text['upper_bound']}."
                yield f"This strategy gets {text['value']} or better."
        if simplified:
            yield (
                f"Against exact information it loses at most {text['loses']}."
                if "loses" in text
                else "The exact space is too large to compare with."
            )
        if self.settings["classes"]:
            classes = counted(self._planned_in.n_states, "class", "classes")
            yield f"The {self.model.n_states:,} states fall into {classes}; merging loses nothing."
        yield f"Planned over {self._planned.method}: {counted(self.information_states, 'information state')}."
