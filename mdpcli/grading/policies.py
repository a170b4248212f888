"""The judge of a policy: it is right if it earns the optimal value, whichever ties it takes."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from mdpcli.errors import NoAnswer
from mdpcli.formats.tree import Entries, Node, Text
from mdpcli.grading.marks import Judge, Marks
from mdpcli.grading.reading import Actions, Spellings, by_state, number_in
from mdpcli.model.arrays import Mask, Numbers, finite, first_marked
from mdpcli.model.model import Model
from mdpcli.model.policy import Policy
from mdpcli.results.solution import Solution
from mdpcli.solving import direct, graph
from mdpcli.solving.backups import sweep
from mdpcli.solving.core import Core
from mdpcli.solving.elimination import Allowance, eliminate
from mdpcli.solving.solve import evaluate
from mdpcli.solving.stopping import gaps

CIRCLES = "idle-on-tie"


class PolicyJudge(Judge):
    """Each state is an entry, right if all the actions given for it are among `tied`."""

    def __init__(self, model: Model, best: Mask, upside_down: bool) -> None:
        self.model, self.best, self.tied, self._upside_down = model, best, best, upside_down
        self._states, self._actions = Spellings(model.states), Actions(model)
        actions = model.actions.take(model.pair_action)
        self._pairs = {
            name: {actions[pair]: pair for pair in model.pairs(state)}
            for state, name in enumerate(model.states)
            if not model.is_terminal[state]
        }

    def key(self) -> Any:
        return {
            name: next(a for a, pair in pairs.items() if self.best[pair])
            for name, pairs in self._pairs.items()
        }

    def _chances(self, node: Node, pairs: dict[str, int]) -> dict[int, float] | None:
        chances: list[float | None]
        if isinstance(node, Entries):
            names, chances = (
                list(map(self._actions.find, node)),
                list(map(number_in, node.values())),
            )
        else:
            names = list(dict.fromkeys(self._actions.listed(node) or [None]))
            chances = [1 / len(names)] * len(names)
        found = {
            pairs[n]: p
            for n, p in zip(names, chances, strict=True)
            if n in pairs and n and p is not None and p >= 0
        }
        total = sum(found.values())
        return (
            {pair: p / total for pair, p in found.items()}
            if len(found) == len(names) and abs(total - 1) < 0.02
            else None
        )

    def mark(self, answer: Node) -> Marks:
        marks = Marks(len(self._pairs))
        entries = by_state(answer, self.model, self._upside_down) if answer else Entries()
        if entries is None:
            return marks.misshapen("an action for each state")
        strays: list[Text] = []
        given, weights = self._states.entries(entries, strays), np.zeros(self.model.n_pairs)
        marks.strays = [(name, self._states) for name in strays]
        complete = True
        for name, pairs in self._pairs.items():
            node = given.get(name)
            if isinstance(node, Text) and node and self._actions.listed(node) == [None]:
                marks.strays.append((node, self._actions))
            chances = self._chances(node, pairs) if node else None
            for pair, chance in (chances or {}).items():
                weights[pair] = chance
            if chances is None or not all(
                self.tied[pair] for pair, chance in chances.items() if chance
            ):
                (marks.wrong if node else marks.missing).append(name)
            complete &= chances is not None
        self.examine(marks, weights, complete)
        marks.right = marks.entries - len(marks.wrong) - len(marks.missing)
        return marks

    def examine(self, marks: Marks, weights: Numbers, complete: bool) -> None:
        """Look at the policy as a whole."""


class OptimalPolicyJudge(PolicyJudge):
    def __init__(self, solution: Solution, upside_down: bool) -> None:
        super().__init__(solution.model, solution.answer.optimal, upside_down)
        self._worst = solution.settings["nature"] == "worst"
        self._core, self._values = Core.of(self.model, self._worst), solution.answer.values
        size = np.abs(np.where(finite(self._values), self._values, 0))
        self._noise = np.minimum(solution.error_bound, 1e-9 * size) + 1e-14 * size
        if not self._core.leak:  # The listed actions are safe in any mix; others may be in some.
            with np.errstate(all="ignore"):
                self.tied = self.best | sweep(self._core, self._values, self._noise)[0].tied
        self._known: dict[bytes, Numbers] = {}

    @cached_property
    def _fallback(self) -> Mask:
        return self._core.marking(first_marked(self.best, self.model.first_pair))

    def _losses(self, weights: Numbers) -> Numbers:
        key, core = weights.tobytes(), self._core
        if key not in self._known:
            choice = first_marked(weights == 1, core.first_pair)
            simple = (
                direct.suits(core) and not self._worst and ((choice >= 0) | core.is_terminal).all()
            )
            try:
                if simple and (core.leak or not graph.never_ending(core, choice).any()):
                    earned = eliminate(core, choice, Allowance())
                else:
                    earned = evaluate(self.model, Policy(weights), worst=self._worst).values
            except NoAnswer:
                earned = np.where(core.is_terminal, core.fixed, -math.inf)
            losses = gaps(np.minimum(earned, self._values), self._values)
            self._known[key] = np.where(losses > 100 * self._noise, losses, 0)
            if len(self._known) * len(weights) > 10_000_000:
                self._known = {key: self._known[key]}
        return self._known[key]

    def examine(self, marks: Marks, weights: Numbers, complete: bool) -> None:
        model, core = self.model, self._core
        taken = weights > 0
        if (taken & self.tied & ~self.best).any():
            faulty = core.any_pair(taken & ~self.tied) | ~core.any_pair(taken)
            mended = np.where(faulty[model.pair_state], self._fallback, weights)
            losing = (self._losses(mended) > 0) & ~faulty & core.any_pair(taken & ~self.best)
            # The fault lies where it circles, and not in the states that only lead there.
            circling = losing & core.any_pair(graph.end_components(core, mended > 0)[1])
            blamed = model.states.take(np.flatnonzero(circling if circling.any() else losing))
            if blamed:
                marks.wrong += blamed
                marks.mistakes.append(CIRCLES)
        if complete:
            losses = self._losses(weights) if marks.wrong else np.zeros(model.n_states)
            starts = model.start > 0
            marks.loss, marks.start_loss = (
                float(losses.max()),
                float(losses[starts] @ model.start[starts]),
            )
            if marks.wrong:
                marks.remarks.append(
                    f"The policy loses up to {marks.loss:.4g}, and {marks.start_loss:.4g} from the start."
                )
