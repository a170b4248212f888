from typing import Annotated, Any

import mdpcli
from mdpcli.cli.options import (
    Mode,
    ObserveFirst,
    ProblemArgument,
    Start,
    arguments,
    command,
    flag,
    option,
)


@command()
def plan(
    problem: ProblemArgument,
    goal: Annotated[str, option("reach, localize or reward.", "--goal", metavar="GOAL")],
    mode: Mode = "bayes",
    target: Annotated[
        list[str] | None, option("A state to reach; may be repeated.", metavar="STATE")
    ] = None,
    certainty: Annotated[
        str, option("The belief that meets the goal (default 0.95).", metavar="C")
    ] = "0.95",
    tol: Annotated[
        str, option("The gap to close the bounds to (default 1e-3).", metavar="NUMBER")
    ] = "1e-3",
    time_limit: Annotated[
        str, option("How long to search (default 30).", metavar="SECONDS")
    ] = "30",
    observe_first: ObserveFirst = False,
    start: Start = None,
    classes: Annotated[
        bool, flag("--classes", "Merge like states, and count classes by depth.")
    ] = False,
    memory: Annotated[int | None, option("Act on only the last I steps.", metavar="I")] = None,
    resolution: Annotated[
        int | None, option("Round beliefs to multiples of 1/N.", metavar="N")
    ] = None,
    max_information_states: Annotated[
        int | None, option("Refuse a larger space than this.", metavar="N")
    ] = None,
    backproject: Annotated[
        bool, flag("--backproject", "Give only the targets' backprojections.")
    ] = False,
    **overrides: Any,
) -> Any:
    """Find a strategy that works without knowing the state.

    \b
    Examples:
      mdp plan example:tiger --goal reward
      mdp plan example:rooms --goal localize --mode set
      mdp plan example:corridor --goal reach --target r0c3 --mode set
      mdp plan example:tiger --goal localize --horizon 4 --format dot
    """
    return mdpcli.plan(**arguments(locals()))
