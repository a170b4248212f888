"""A way of acting on observations alone: a graph from information state to action."""

from dataclasses import dataclass

from mdpcli.model.arrays import Indices, Mask

STOP, LOOK = -1, -2
"""In place of an action: the strategy has ended; or it starts by reading the sensor."""
ANY_OBSERVATION = -1


@dataclass(frozen=True, eq=False)
class Strategy:
    """Node 0 is the start. A node's edges are in order of observation."""

    action: Indices  # (nodes,)
    first_edge: Indices  # (nodes + 1,)
    edge_observation: Indices  # (edges,) ANY_OBSERVATION takes whatever has no edge of its own
    edge_node: Indices  # (edges,)
    succeeded: Mask | None = None  # (nodes,) for a goal of reaching or localising: it is met here

    @property
    def looks_first(self) -> bool:
        return bool(self.action[0] == LOOK)

    def edges(self, node: int) -> dict[int, int]:
        """Observation to node."""
        edges = slice(self.first_edge[node], self.first_edge[node + 1])
        seen, nodes = self.edge_observation[edges].tolist(), self.edge_node[edges].tolist()
        return dict(zip(seen, nodes, strict=True))

    def after(self, node: int, observation: int) -> int | None:
        edges = self.edges(node)
        return edges.get(observation, edges.get(ANY_OBSERVATION))
