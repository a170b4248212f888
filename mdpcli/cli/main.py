"""The entry point, and the one handler that turns failures into messages and exit codes."""

import gc
import importlib
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, NoReturn

import typer

from mdpcli import __version__, messages
from mdpcli.cli.stderr import Stderr, prepare_streams
from mdpcli.errors import InputError, MdpError

COMMANDS = (
    "solve",
    "evaluate",
    "learn",
    "simulate",
    "belief",
    "convert",
    "plan",
    "verify",
    "grade",
    "sweep",
    "check",
    "examples",
    "schema",
)
OUR_FAULT, INTERRUPTED, PIPE_CLOSED = 70, 130, 141

_HELP = """Solve, learn, filter and plan in Markov decision processes.

\b
Examples:
  mdp solve example:grid                      values and a policy, drawn
  mdp solve example:racing --iterations 2     two steps of value iteration
  mdp learn --algo sarsa                      learn from samples
  mdp examples grid > mine.yaml               start a problem of your own
"""


def _print_version(asked: bool) -> None:
    if asked:
        print(f"mdp {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def build_app(names: Sequence[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        name="mdp",
        help=_HELP,
        callback=_options,
        add_completion=len(names) > 1,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in names:
        module = importlib.import_module(f"mdpcli.cli.{name}")
        function = getattr(module, name)
        app.command(name, context_settings={"ignore_unknown_options": function.passes_on})(function)
    return app


def main(arguments: Sequence[str]) -> int:
    """Run one command, and return its exit code."""
    stderr = Stderr()
    try:
        with messages.listening(stderr):
            # Only the command that was asked for is built: each one takes a few milliseconds.
            names = arguments[:1] if arguments and arguments[0] in COMMANDS else COMMANDS
            command = typer.main.get_command(build_app(names))
            status = command.main(list(arguments) or ["--help"], "mdp", standalone_mode=False)
            sys.stdout.flush()
        return status if isinstance(status, int) else 0
    except MdpError as error:
        for fault in error.faults if isinstance(error, InputError) else [error]:
            stderr.remark(f"error: {fault}")
        return error.exit_code
    except typer.TyperException as error:
        command_name = f"mdp {arguments[0]}" if arguments and arguments[0] in COMMANDS else "mdp"
        stderr.remark(f"error: {error.format_message()} (see `{command_name} --help`)")
        return MdpError.exit_code
    except (KeyboardInterrupt, typer.Abort):
        return INTERRUPTED
    except (BrokenPipeError, SystemExit) as error:
        # Typer and Rich both exit with 1 on a closed pipe, which a script would read as "wrong".
        completing = isinstance(error, SystemExit) and not error.code
        return 0 if completing else PIPE_CLOSED
    except MemoryError:
        stderr.remark("error: there is not enough memory for this problem")
        return MdpError.exit_code
    except Exception:
        import traceback

        stderr.remark("error: this is a fault in mdp itself; please report what follows.")
        traceback.print_exc()
        return OUR_FAULT
    finally:
        stderr.close()


def run() -> NoReturn:
    """The `mdp` command, as a whole process."""
    # Threads in BLAS slow the start, and make the last bits depend on the number of cores.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    # Imports and results make many objects and few cycles, so collect seldom.
    gc.set_threshold(200_000, 50, 50)
    prepare_streams()
    status = main(sys.argv[1:])
    if status:
        # Whatever could not be written must not be tried again as Python exits.
        with suppress(OSError):
            sys.stdout.flush()
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    gc.freeze()
    sys.exit(status)
