"""The options of `solve` that `evaluate` has too."""

from typing import Annotated

from mdpcli.cli.options import flag, option

Algo = Annotated[str, option("auto (the default), vi, pi, mpi or lp.", metavar="NAME")]
Tol = Annotated[str, option("The error to allow (default 1e-8).", metavar="NUMBER")]
Iterations = Annotated[int | None, option("Run exactly K plain iterations.", metavar="K")]
InPlace = Annotated[bool, flag("--in-place", "Sweep in place, in the order of the states.")]
InitialValues = Annotated[str | None, option("Where to start (default 0).", metavar="NUMBER|FILE")]
Stop = Annotated[str, option("Stop on the bound (the default), change or policy.", metavar="RULE")]
MaxIterations = Annotated[
    int | None, option("Give up, with exit 3, after N (default 1,000,000).", metavar="N")
]
Nature = Annotated[str, option("expected (the default), or worst.", metavar="KIND")]
ShowQ = Annotated[bool, flag("--q", "Show the Q table.")]
Trace = Annotated[bool, flag("--trace", "Show every iteration.")]
Explain = Annotated[str | None, option("Show one state's backup, term by term.", metavar="STATE")]
