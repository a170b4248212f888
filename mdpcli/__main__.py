from mdpcli.cli.main import run

run()
