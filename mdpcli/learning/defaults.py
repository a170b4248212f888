"""The budget and schedules that a learner gets when none are given, fitted to the problem."""

import math

from mdpcli.learning.exploration import GIVEN_POLICY
from mdpcli.learning.rules import DOUBLE_Q, MC, TD, Q, Rule
from mdpcli.model.model import Model

_STEPS_A_PAIR = 20_000
_FEWEST_STEPS, _MOST_STEPS = 1_000_000, 20_000_000
_FEW_STATES, _MANY_ACTIONS = 1000, 16


def total_steps(model: Model) -> int:
    return min(max(_STEPS_A_PAIR * model.n_pairs, _FEWEST_STEPS), _MOST_STEPS)


def longest_episode(model: Model) -> int:
    """Long enough to cross the model; without terminal states, at least the discount's reach."""
    if model.is_terminal.any():
        return min(max(1000, 10 * model.n_states), 100_000)
    leak = float(1 - model.require_discount())
    return min(max(20, min(model.n_states, 200), math.ceil(1 / leak)), 10_000) if leak else 1000


def _is_deterministic(model: Model) -> bool:
    return model.n_transitions == model.n_pairs


def learning_rate(model: Model, rule: Rule) -> str:
    if rule.algorithm == MC:
        return "visits:1"
    if rule.algorithm != TD and rule.explore != GIVEN_POLICY and _is_deterministic(model):
        return "0.5"  # There is no noise to average out.
    # Errors that fade slowly suit few states; many need old values forgotten sooner.
    return "visits:0.7" if model.n_states <= _FEW_STATES else "visits:0.5"


def epsilon(model: Model, rule: Rule, starts_at_zero: bool) -> str:
    if rule.algorithm in (Q, DOUBLE_Q):
        # The best of many noisy estimates is too high, and the more so the more are tried.
        return (
            "linear:0.05:0" if model.n_pairs > _MANY_ACTIONS * model.n_states else "linear:0.5:0.1"
        )
    # An on-policy learner values its own exploring, which must therefore fade away. Where 0 is an
    # optimistic start and nothing is random, optimism alone finds the best path.
    optimistic = starts_at_zero and model.reward.max() < 0 and model.terminal_value.max() <= 0
    return "0" if optimistic and _is_deterministic(model) else "linear:0.3:0"


def temperature(model: Model) -> str:
    scale = float(max(abs(model.pair_reward).max(), abs(model.terminal_value).max())) or 1
    return f"linear:{scale / 4:.2g}:{scale / 200:.2g}"
