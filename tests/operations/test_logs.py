import json
import logging
import sys
import threading
import warnings

import pytest
from pydantic import BaseModel

from sayso import logs


@pytest.fixture
def written(capsys, monkeypatch):
    """Sets up logging as `sayso run` does, runs a function, and gives the one line that it caused."""

    def run(function):
        with monkeypatch.context() as patch, warnings.catch_warnings(action="default"):
            patch.setattr(logging.root, "handlers", [])
            patch.setattr(logs.log, "level", logs.log.level)
            patch.setattr(threading, "excepthook", threading.__excepthook__)
            # As outside pytest, which collects warnings instead of printing them.
            patch.setattr(warnings, "_showwarnmsg_impl", lambda text: print(text.message, file=sys.stderr))
            logs.configure("info")
            function()
        line = capsys.readouterr().err
        assert "4417" not in line
        return json.loads(line)

    return run


def test_a_warning_is_logged_without_the_values_that_it_quotes(written):
    class Pay(BaseModel):
        amount: int

    line = written(Pay.model_construct(amount="4417").model_dump)

    assert (line["level"], line["message"]) == ("warning", "Python gave a warning: UserWarning")
    assert "pydantic" in line["frames"][0]


def test_an_exception_in_a_tools_own_thread_is_logged_without_its_text(written):
    def start_and_join():
        thread = threading.Thread(target=float, args=["4417 a month"])
        thread.start()
        thread.join()

    assert written(start_and_join)["message"] == "A thread raised: ValueError"
