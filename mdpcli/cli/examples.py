from typing import Annotated, Any

import typer

import mdpcli
from mdpcli.cli.options import command


@command(overrides=False, is_formatted=lambda given: given["name"] is None)
def examples(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="The one to print.")] = None,
) -> Any:
    """List the bundled problems, or print one.

    \b
    Examples:
      mdp examples
      mdp examples grid > mine.yaml
    """
    return mdpcli.examples() if name is None else mdpcli.examples(name)
