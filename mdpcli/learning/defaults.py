"""The budget and schedules that a learner gets when none are given, fitted to the problem."""

import math

from mdpcli.learning.rules import DOUBLE_Q, MC, TD, Q, Rule
from mdpcli.model.model import Model

_STEPS_A_PAIR = 20_000
_FEWEST_STEPS, _MOST_STEPS = 500_000, 20_000_000


def total_steps(model: Model) -> int:
    return min(max(_STEPS_A_PAIR * model.n_pairs, _FEWEST_STEPS), _MOST_STEPS)


def longest_episode(model: Model) -> int:
    """Long enough to cross the model; without terminal states, a few times the discount's reach."""
    if model.is_terminal.any():
        return min(max(1000, 10 * model.n_states), 100_000)
    leak = float(1 - model.require_discount())
    return min(max(100, math.ceil(5 / leak)), 10_000) if leak else 1000


def learning_rate(model: Model, rule: Rule) -> str:
    if rule.algorithm == MC:
        return "visits:1"
    if rule.algorithm == TD:
        return "visits:0.7"
    if rule.algorithm in (Q, DOUBLE_Q) and model.n_transitions == model.n_pairs:
        return "0.5"  # There is no noise to average out.
    return "visits:0.6"


def epsilon(rule: Rule) -> str:
    """An on-policy learner values its own exploring, which must therefore fade away."""
    return "linear:0.5:0.05" if rule.algorithm in (Q, DOUBLE_Q) else "linear:0.2:0"


def temperature(model: Model) -> str:
    scale = float(max(abs(model.pair_reward).max(), abs(model.terminal_value).max())) or 1
    return f"linear:{scale / 4:.2g}:{scale / 200:.2g}"
