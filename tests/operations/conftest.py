import pytest

from sayso.cli import main

pytest.register_assert_rewrite("operations.waiting")


@pytest.fixture
def sayso(monkeypatch, capsys):
    """Runs a command on a database, and gives its exit code and all that it printed."""

    def run(url, *arguments):
        monkeypatch.setenv("DATABASE_URL", url)
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        return ended.value.code, "".join(capsys.readouterr())

    return run
