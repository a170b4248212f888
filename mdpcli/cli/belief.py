from typing import Annotated, Any

import mdpcli
from mdpcli.cli.options import Exact, Mode, ProblemArgument, Start, arguments, command, flag, option


@command()
def belief(
    problem: ProblemArgument,
    mode: Mode = "bayes",
    steps: Annotated[
        str | None,
        option("ACTION:OBSERVATION, ACTION or :OBSERVATION, with spaces between.", metavar="TEXT"),
    ] = None,
    history: Annotated[str | None, option("The steps, as CSV.", metavar="FILE")] = None,
    episode: Annotated[str | None, option("Which episode of a record to use.", metavar="N")] = None,
    start: Start = None,
    final: Annotated[bool, flag("--final", "Give only the last belief.")] = False,
    smooth: Annotated[bool, flag("--smooth", "Add each belief given the whole history.")] = False,
    path: Annotated[bool, flag("--path", "Add the most likely sequence of states.")] = False,
    memory: Annotated[int | None, option("Remember only the last I steps.", metavar="I")] = None,
    until: Annotated[
        str | None, option('A goal: "STATE>=0.95" or "any>=0.95".', metavar="GOAL")
    ] = None,
    policy: Annotated[
        str | None, option("Show what a saved strategy advises.", metavar="FILE")
    ] = None,
    exact: Exact = False,
    interactive: Annotated[
        bool, flag("--interactive", "Take steps one at a time at a prompt.")
    ] = False,
    **overrides: Any,
) -> Any:
    """Track where the state may be, from actions and observations.

    \b
    Examples:
      mdp belief example:door --steps "wait:open push:open"
      mdp belief example:umbrella --steps "umbrella umbrella none" --smooth --path
      mdp belief example:rooms --mode set --steps ":up+left right"
      mdp belief example:tiger --interactive
    """
    given = arguments(locals())
    if given.pop("interactive"):
        from mdpcli.cli.prompt import converse

        given = converse(given)
    return mdpcli.belief(**given)
