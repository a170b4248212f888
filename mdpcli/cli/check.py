from typing import Annotated, Any

import typer

import mdpcli
from mdpcli.cli.options import PROBLEM_HELP, command


@command()
def check(
    problems: Annotated[list[str], typer.Argument(metavar="PROBLEM...", help=PROBLEM_HELP)],
    **overrides: Any,
) -> Any:
    """Validate problems, and summarise them.

    \b
    Examples:
      mdp check maze.yaml
      mdp check homework/*.yaml --format csv
    """
    return mdpcli.check(*problems, **overrides)
