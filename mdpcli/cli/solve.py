from typing import Annotated, Any

import mdpcli
from mdpcli.cli import solver_options as shared
from mdpcli.cli.options import POLICY_HELP, Exact, ProblemArgument, arguments, command, option


@command()
def solve(
    problem: ProblemArgument,
    algo: shared.Algo = "auto",
    tol: shared.Tol = "1e-8",
    iterations: shared.Iterations = None,
    sweeps: Annotated[
        int | None, option("For mpi: sweeps in each evaluation (default 20).", metavar="M")
    ] = None,
    in_place: shared.InPlace = False,
    initial_values: shared.InitialValues = None,
    initial_policy: Annotated[str | None, option(POLICY_HELP, metavar="POLICY")] = None,
    stop: shared.Stop = "bound",
    patience: Annotated[
        int | None, option("For --stop policy: iterations to hold (default 10).", metavar="N")
    ] = None,
    max_iterations: shared.MaxIterations = None,
    nature: shared.Nature = "expected",
    q: shared.ShowQ = False,
    trace: shared.Trace = False,
    explain: shared.Explain = None,
    exact: Exact = False,
    **overrides: Any,
) -> Any:
    """Find each state's optimal value and actions.

    \b
    Examples:
      mdp solve example:grid
      mdp solve example:racing --iterations 2 --explain cool
      mdp solve example:forest --algo pi --trace --exact
      mdp solve maze.yaml --discount 0.95 --format json
    """
    return mdpcli.solve(**arguments(locals()))
