import socket

import pytest

from sayso.errors import SetupError


@pytest.mark.parametrize(
    ("host", "port"), [("SAYSO_HOST", "PORT"), ("SAYSO_METRICS_HOST", "SAYSO_METRICS_PORT")]
)
def test_an_address_that_cannot_be_served_names_the_setting_at_fault(start_on_sqlite, host, port):
    with pytest.raises(SetupError, match=rf"Cannot listen on no host:0: (?!None).*Change {host}\.$"):
        start_on_sqlite([], settings={host: "no host", port: "0"})

    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(SetupError) as raised:
        start_on_sqlite([], settings={port: str(taken.getsockname()[1])})
    assert str(raised.value).endswith(f"already in use. Change {port}.")
