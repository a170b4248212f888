"""PROBLEM as the user gives it: a path, `-`, or `example:NAME`."""

import os
from collections.abc import Mapping
from fractions import Fraction
from pathlib import Path

from mdpcli.errors import InputError, quoted, suggestion
from mdpcli.formats import files
from mdpcli.formats.problem import parse_problem
from mdpcli.model.model import Model

EXAMPLE = "example:"


def example_paths() -> dict[str, Path]:
    """The bundled problems by name. A wheel has them in the package, and a clone beside it."""
    package = Path(__file__).parents[1]
    folder = (
        package / "problems" if (package / "problems").is_dir() else package.parent / "problems"
    )
    paths = (path for path in folder.iterdir() if path.suffix in (".yaml", ".pomdp", ".mdp"))
    return dict(sorted((path.stem, path) for path in paths))


def example_path(name: str) -> Path:
    paths = example_paths()
    path = paths.get(name.removesuffix(".yaml"))
    if path is None:
        hint = suggestion(name, paths)
        raise InputError(f"there is no example {quoted(name)}{hint} (`mdp examples` lists them)")
    return path


def open_problem(
    source: str, overrides: Mapping[str, Fraction], exact: bool, base: Path = Path()
) -> Model:
    """The model at `source`. A relative path starts from `base`."""
    if source.startswith(EXAMPLE):
        path = example_path(source.removeprefix(EXAMPLE))
    else:
        path = Path(source) if source == "-" else base / source
        if source != "-" and not os.path.lexists(path):
            bundled = path.stem in example_paths()
            hint = f"; for the bundled problem, write {EXAMPLE}{path.stem}" if bundled else ""
            raise InputError(f"there is no such file{hint}", file=source)
    if path.suffix.lower() in (".csv", ".tsv", ".npz"):
        cause = f"rows need a problem file beside them, with `transitions: {path.name}`"
        raise InputError(cause, file=source)
    return parse_problem(files.read_text(path), source, path.parent, overrides, exact)
