"""A way of acting on observations alone: a graph from information state to action."""

from dataclasses import dataclass

import numpy as np

from mdpcli.model.arrays import Indices, Mask

STOP, LOOK = -1, -2
"""In place of an action: the strategy has ended; or it starts by reading the sensor."""
ANY_OBSERVATION = -1
NO_CLAIM, IN_TARGETS = -1, -2


@dataclass(frozen=True, eq=False)
class Strategy:
    """Node 0 is the start. A node's edges are in order of observation."""

    action: Indices  # (nodes,)
    first_edge: Indices  # (nodes + 1,)
    edge_observation: Indices  # (edges,) ANY_OBSERVATION takes whatever has no edge of its own
    edge_node: Indices  # (edges,)
    claim: Indices | None = None  # (nodes,) with a goal: the state, IN_TARGETS or NO_CLAIM
    targets: Mask | None = None

    @property
    def looks_first(self) -> bool:
        return bool(self.action[0] == LOOK)

    def is_right(self, nodes: Indices, states: Indices) -> Mask:
        """Whether the goal is truly met on stopping at these nodes in these states."""
        assert self.claim is not None
        claim = np.append(self.claim, NO_CLAIM)[nodes]
        inside = False if self.targets is None else self.targets[states]
        return np.asarray((claim == states) | ((claim == IN_TARGETS) & inside))

    def edges(self, node: int) -> dict[int, int]:
        """Observation to node."""
        edges = slice(self.first_edge[node], self.first_edge[node + 1])
        seen, nodes = self.edge_observation[edges].tolist(), self.edge_node[edges].tolist()
        return dict(zip(seen, nodes, strict=True))

    def after(self, node: int, observation: int) -> int | None:
        edges = self.edges(node)
        return edges.get(observation, edges.get(ANY_OBSERVATION))


class Follower:
    """Walks a strategy along a history. Once the history leaves it, there is no more advice."""

    def __init__(self, strategy: Strategy) -> None:
        self._strategy = strategy
        self._node: int | None = 0

    @property
    def advice(self) -> int | None:
        action = STOP if self._node is None else int(self._strategy.action[self._node])
        return action if action >= 0 else None

    def follow(self, action: int, observation: int) -> int | None:
        """Take a step, where -1 is no action or no observation, and return the new advice."""
        if self._node is not None:
            as_advised = self._strategy.action[self._node] == (LOOK if action < 0 else action)
            self._node = self._strategy.after(self._node, observation) if as_advised else None
        return self.advice
