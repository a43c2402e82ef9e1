"""Running `sayso` in this process."""

import io
from contextlib import redirect_stderr, redirect_stdout

from sayso.cli import main


def sayso(*arguments, status=0):
    """What the command printed: on stdout, and if it failed on stderr too."""
    out, err = io.StringIO(), io.StringIO()
    try:
        with redirect_stdout(out), redirect_stderr(err):
            main(list(map(str, arguments)))
    except SystemExit as end:
        assert (end.code or 0) == status, out.getvalue() + err.getvalue()
    return out.getvalue() + (err.getvalue() if status else "")
