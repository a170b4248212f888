from typing import Annotated, Any

import mdpcli
from mdpcli.cli import solver_options as shared
from mdpcli.cli.options import POLICY_HELP, Exact, ProblemArgument, arguments, command, option


@command()
def evaluate(
    problem: ProblemArgument,
    policy: Annotated[str, option(POLICY_HELP, "--policy", metavar="POLICY")],
    algo: shared.Algo = "auto",
    tol: shared.Tol = "1e-8",
    iterations: shared.Iterations = None,
    in_place: shared.InPlace = False,
    initial_values: shared.InitialValues = None,
    stop: shared.Stop = "bound",
    max_iterations: shared.MaxIterations = None,
    nature: shared.Nature = "expected",
    q: shared.ShowQ = False,
    trace: shared.Trace = False,
    explain: shared.Explain = None,
    exact: Exact = False,
    **overrides: Any,
) -> Any:
    """Find V and Q of a policy.

    \b
    Examples:
      mdp evaluate example:grid-5x5 --policy uniform
      mdp evaluate example:grid-4x4 --policy uniform --iterations 2
      mdp evaluate maze.yaml --policy mine.yaml --q
    """
    return mdpcli.evaluate(**arguments(locals()))
