import json
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from mdpcli.cli.main import main

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


class Run(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def mdp(capsys):
    """Runs the command line in this process. A lone string is split at spaces."""

    def run(*arguments):
        words = arguments[0].split() + [str(word) for word in arguments[1:]]
        code = main(words)
        return Run(code, *capsys.readouterr())

    return run


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a file in a scratch folder, which is also the working one."""
    monkeypatch.chdir(tmp_path)

    def put(name, content):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    return put
