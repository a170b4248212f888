from typing import Annotated, Any

import mdpcli
from mdpcli.cli.options import (
    ObserveFirst,
    ProblemArgument,
    Seed,
    Start,
    arguments,
    command,
    flag,
    option,
)


@command()
def simulate(
    problem: ProblemArgument,
    policy: Annotated[
        str,
        option("A policy or strategy file, `uniform` or `optimal`.", "--policy", metavar="POLICY"),
    ],
    episodes: Annotated[int | None, option("How many to run (default 1,000).", metavar="N")] = None,
    max_steps: Annotated[int | None, option("The longest episode.", metavar="N")] = None,
    seed: Seed = 0,
    start: Start = None,
    record: Annotated[
        str | None, option("Write the steps, for --replay or --history.", metavar="FILE")
    ] = None,
    show: Annotated[bool, flag("--show", "Show the first episode step by step.")] = False,
    observe_first: ObserveFirst = False,
    **overrides: Any,
) -> Any:
    """Run a policy, and compare its return with the exact value.

    \b
    Examples:
      mdp simulate example:grid --policy optimal --show
      mdp simulate example:racing --policy uniform --record steps.csv
      mdp simulate example:mountain-car --policy optimal --plot car.png
    """
    return mdpcli.simulate(**arguments(locals()))
