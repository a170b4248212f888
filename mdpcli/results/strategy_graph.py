"""A strategy in the names of its problem: as JSON nodes, as a tree, and as Graphviz DOT."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mdpcli.errors import listing
from mdpcli.model.model import Model
from mdpcli.model.strategy import ANY_OBSERVATION, LOOK, NO_CLAIM, STOP
from mdpcli.planning.request import Planned
from mdpcli.render import dot
from mdpcli.render.sections import Branch, Note, Section

_MOST_BRANCHES = 40
_DEEPEST_BRANCH = 12


class StrategyGraph:
    def __init__(self, model: Model, planned_in: Model, planned: Planned, sets: bool) -> None:
        self.model, self._planned_in, self._sets = model, planned_in, sets
        self.strategy, self._knowledge = planned.strategy, planned.knowledge

    def action(self, node: int) -> str | None:
        action = self.strategy.action[node]
        return self.model.actions[action] if action >= 0 else None

    def _seen(self, observation: int) -> str:
        sensor = self.model.sensor
        return (
            "*"
            if sensor is None or observation == ANY_OBSERVATION
            else sensor.observations[observation]
        )

    def _known(self, node: int) -> dict[str, Any]:
        known = self._knowledge and self._knowledge(node)
        if known is None:
            return {}
        if isinstance(known, np.ndarray):
            return {"states": self._planned_in.states.take(known)}
        names = self._planned_in.states.take(known.states)
        if self._sets:
            return {"states": names}
        return {"belief": dict(zip(names, known.probability.tolist(), strict=True))}

    def _claim(self, node: int) -> int:
        return NO_CLAIM if self.strategy.claim is None else int(self.strategy.claim[node])

    def nodes(self) -> Iterator[dict[str, Any]]:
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
            claim = self._claim(node)
            entry |= {"goal": True} if claim != NO_CLAIM else {}
            yield entry | ({"state": self.model.states[claim]} if claim >= 0 else {})

    def dot(self) -> bytes:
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
        return stop if self.action(node) is None else f"do {self.action(node)}"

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

    def tree(self) -> list[Section]:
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
