import mdpcli
from mdpcli.cli.options import command


@command(overrides=False, is_formatted=lambda _: False)
def schema() -> str:
    """Print a JSON Schema of problem files, for completion in editors.

    \b
    Example:
      mdp schema --output mdp.schema.json
    """
    from mdpcli.render.data import to_json

    return to_json(mdpcli.schema()).decode()
