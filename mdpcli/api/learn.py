"""`learn`."""

from typing import Any, Literal, get_args

import numpy as np

from mdpcli import messages
from mdpcli.api.inputs import PolicyLike, ValuesLike, policy_from, q_from, setting, values_from
from mdpcli.api.problem import Parameters, Problem, load, remark_on_sensor
from mdpcli.errors import InputError, NoAnswer, in_file, require_at_least, require_choice, spelt
from mdpcli.formats.episodes import RowSource, read_episodes
from mdpcli.formats.numbers import NumberReader, Written
from mdpcli.formats.schedules import read_schedule
from mdpcli.learning import defaults
from mdpcli.learning.exploration import BOLTZMANN, EPSILON_GREEDY, GIVEN_POLICY
from mdpcli.learning.online import UNLIMITED, Budget, Learnt, Trainer
from mdpcli.learning.rules import ALGORITHMS, Rule, Tuning
from mdpcli.learning.runs import each_run
from mdpcli.learning.schedules import Schedule
from mdpcli.model.arrays import Numbers, finite, number
from mdpcli.model.model import Model
from mdpcli.model.policy import Policy
from mdpcli.model.unrolling import unrolled, unrolled_policy
from mdpcli.results.learning import Learning

Learner = Literal["q", "sarsa", "expected-sarsa", "double-q", "td", "mc"]
Explore = Literal["epsilon", "boltzmann", "greedy"]
Eligibility = Literal["replacing", "accumulating"]

MOST_EPISODES = 1_000_000_000
_ONLY_WHEN_ACTING = ("episodes", "total_steps", "max_steps", "exploring_starts")


def learn(
    problem: Problem | None = None,
    *,
    algo: Learner = "q",
    policy: PolicyLike | None = None,
    episodes: int | None = None,
    total_steps: int | None = None,
    max_steps: int | None = None,
    learning_rate: Written | None = None,
    alpha: Written | None = None,
    rho: Written | None = None,
    epsilon: Written | None = None,
    temperature: Written | None = None,
    explore: Explore | None = None,
    initial_values: ValuesLike | None = None,
    trace_decay: Written = 0,
    eligibility: Eligibility = "replacing",
    naive: bool = False,
    exploring_starts: bool = False,
    runs: int = 1,
    jobs: int = 1,
    seed: int = 0,
    replay: RowSource | None = None,
    trace: bool = False,
    exact: bool = False,
    q: bool = False,
    discount: Written | None = None,
    horizon: int | str | None = None,
    set: Parameters = None,
) -> Learning:
    """Learn from samples: by acting in the problem, or from the rows of `replay`."""
    flags = _checked(dict(locals()))
    if problem is None and replay is None:
        messages.remark("No PROBLEM was given, so this is example:grid.")
        problem = "example:grid"
    model = None
    if problem is not None:
        model = load(problem, discount=discount, horizon=horizon, set=set, exact=exact)
        remark_on_sensor(model)
    elif discount is None or horizon is not None or set:
        raise InputError("with no PROBLEM, --replay needs --discount, and takes no other override")
    return _acted(model, flags) if model is not None and replay is None else _replayed(model, flags)


def _checked(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags, with their other spellings merged, once all of them are known to apply."""
    algo, replaying = flags["algo"], flags["replay"] is not None
    require_choice("--algo", algo, ALGORITHMS)
    require_choice("--eligibility", flags["eligibility"], get_args(Eligibility))
    for flag in ("episodes", "total_steps", "max_steps", "runs", "jobs"):
        require_at_least(spelt(flag), flags[flag], 1)
    require_at_least("--seed", flags["seed"], 0)
    if (flags["episodes"] or 0) > MOST_EPISODES:
        raise InputError(f"--episodes is past the limit of {MOST_EPISODES:,}")
    rates = {flag: flags.pop(flag) for flag in ("learning_rate", "alpha", "rho")}
    given = [flag for flag, rate in rates.items() if rate is not None]
    if len(given) > 1:
        raise InputError(
            f"{spelt(given[0])} and {spelt(given[1])} both set the learning rate. Reinforcement-"
            "learning texts write it as alpha, and the discount as gamma; planning texts write it "
            "as rho, and use alpha for the discount. Give --learning-rate and --discount"
        )
    flags["learning_rate"] = rates[given[0]] if given else None
    for flag in _ONLY_WHEN_ACTING if replaying else ("trace", "exact"):
        if flags[flag]:
            raise InputError(
                f"{spelt(flag)} {'does not go' if replaying else 'goes'} with --replay"
            )
    if replaying and flags["runs"] > 1:
        raise InputError("--runs does not go with --replay")
    if replaying and flags["learning_rate"] is None and algo != "mc":
        raise InputError("--replay needs --learning-rate")
    if flags["naive"] and algo != "q":
        raise InputError("--naive applies to --algo q")
    _settle_exploration(flags)
    return flags


def _settle_exploration(flags: dict[str, Any]) -> None:
    given = [flag for flag in ("explore", "epsilon", "temperature") if flags[flag] is not None]
    if flags["algo"] in ("td", "mc") and flags["policy"] is None and flags["replay"] is None:
        flags["policy"] = "uniform"
    if flags["policy"] is not None or flags["algo"] in ("td", "mc"):
        if given:
            raise InputError(f"{spelt(given[0])} does not apply: the actions come from --policy")
        return
    explore = flags["explore"] or ("epsilon" if flags["temperature"] is None else "boltzmann")
    require_choice("--explore", explore, get_args(Explore))
    for flag, its_kind in (("epsilon", "epsilon"), ("temperature", "boltzmann")):
        if flag in given and explore != its_kind:
            raise InputError(f"{spelt(flag)} applies to --explore {its_kind}, not {explore}")
    flags["explore"] = explore


def _configured(model: Model, policy: Policy | None, flags: dict[str, Any]) -> tuple[Rule, Tuning]:
    """Also fills the defaults that were used into `flags`."""
    algo, read = flags["algo"], NumberReader(model.parameters, model.exact)
    with in_file("--lambda"):
        decay = read.share(flags["trace_decay"], "λ")
    if decay and algo in ("double-q", "mc"):
        raise InputError(f"--algo {algo} has no eligibility traces; leave out --lambda")
    explore = {None: GIVEN_POLICY, "boltzmann": BOLTZMANN}.get(flags["explore"], EPSILON_GREEDY)
    if model.exact and explore == BOLTZMANN:
        raise InputError("Boltzmann weights are not fractions; leave out --exact")
    cuts = bool(decay) and algo == "q" and not flags["naive"]
    rule = Rule(ALGORITHMS.index(algo), explore, bool(decay), cuts)

    def schedule(flag: str, default: str) -> Schedule:
        written = default if flags[flag] is None else flags[flag]
        with in_file(spelt(flag)):
            kind, *values = read_schedule(written, read, at_most_one=flag != "temperature")
        flags[flag] = str(written) if kind else float(values[0])
        return Schedule(kind, *(number(value, model.exact) for value in values))

    exploration = Schedule(0, *[number(0, model.exact)] * 3)
    if flags["explore"] == "boltzmann":
        exploration = schedule("temperature", defaults.temperature(model))
    elif flags["explore"] == "epsilon" and (flags["replay"] is None or algo == "expected-sarsa"):
        exploration = schedule(
            "epsilon",
            "0.1"
            if flags["replay"]
            else defaults.epsilon(model, rule, flags["initial_values"] is None),
        )
    flags["trace_decay"] = float(decay)
    return rule, Tuning(
        gamma=model.gamma,
        fade=number(model.require_discount() * decay, model.exact),
        accumulating=flags["eligibility"] == "accumulating",
        rate=schedule("learning_rate", defaults.learning_rate(model, rule)),
        exploration=exploration,
        policy=(policy.weights if policy else model.probability[:0]).copy(),
    )


def _initial(model: Model, rule: Rule, given: ValuesLike | None) -> Numbers:
    if rule.predicts:
        return np.asarray(values_from(0 if given is None else given, model)[~model.is_terminal])
    return q_from(0 if given is None else given, model)


def _result(
    model: Model, policy: Policy | None, flags: dict[str, Any], has_truth: bool
) -> Learning:
    shown = {key: setting(flags[key]) for key in ("policy", "replay", "initial_values")}
    shown["initial_values"] = shown["initial_values"] or 0
    hidden = ("problem", "discount", "horizon", "set", "jobs")
    settings = {key: value for key, value in (flags | shown).items() if key not in hidden}
    target = None if flags["algo"] in ("q", "double-q") else policy
    return Learning(model, settings, target, has_truth)


def _require_finite(run: Learnt) -> Learnt:
    if not finite(run.q).all():
        raise NoAnswer("the estimates grew past the range of float64; lower --learning-rate")
    return run


def _acted(model: Model, flags: dict[str, Any]) -> Learning:
    model.require_discount()
    if not (~model.is_terminal & ((model.start > 0) | flags["exploring_starts"])).any():
        raise InputError("every start is terminal, so there is nothing to learn", file=model.source)
    policy = None if flags["policy"] is None else policy_from(flags["policy"], model)
    horizon = model.horizon
    if horizon is not None:
        model, policy = unrolled(model), policy and unrolled_policy(model, policy)
    rule, tuning = _configured(model, policy, flags)
    if flags["episodes"] is None and flags["total_steps"] is None:
        flags["total_steps"] = defaults.total_steps(model)
    flags["max_steps"] = flags["max_steps"] or horizon or defaults.longest_episode(model)
    limits = (min(flags[key] or UNLIMITED, UNLIMITED) for key in _ONLY_WHEN_ACTING[:3])
    budget = Budget._make([*limits, flags["exploring_starts"]])
    trainer = Trainer(model, rule, tuning, budget, _initial(model, rule, flags["initial_values"]))
    result = _result(model, policy, flags, has_truth=True)
    result.settings = {**result.settings, "horizon": horizon}
    for run in each_run(trainer, flags["seed"], flags["runs"], flags["jobs"]):
        result.add(_require_finite(run))
    return result


def _replayed(given: Model | None, flags: dict[str, Any]) -> Learning:
    from mdpcli.learning.replay import replay
    from mdpcli.results.updates import Updates

    with in_file("--discount"):
        discount = None if given else NumberReader().share(flags["discount"], "the discount")
    predicts = flags["algo"] in ("td", "mc")
    model, steps = read_episodes(flags["replay"], given, flags["exact"], discount, not predicts)
    policy = None if flags["policy"] is None else policy_from(flags["policy"], model)
    rule, tuning = _configured(model, policy, flags)
    initial = _initial(model, rule, flags["initial_values"])
    run, worked = replay(model, steps, rule, tuning, initial, flags["seed"], flags["trace"])
    # The rows do not say which policy made them, so prediction has a truth only if one is named.
    if predicts and policy is None and model.n_pairs == (~model.is_terminal).sum():
        policy = Policy.uniform(model)
    has_truth = model is given and model.horizon is None and not (predicts and policy is None)
    result = _result(model, policy, flags, has_truth)
    result.add(_require_finite(run))
    result.updates = Updates(model, steps, rule, worked) if flags["trace"] else None
    return result
