import pytest

from core.office import Office

# Declaring its tools takes longer than most tests do.
_OFFICE = Office()


@pytest.fixture
def office():
    return _OFFICE.reset()


@pytest.fixture
def bot(start, office):
    return start(office.tools)


@pytest.fixture
def lite(start_on_sqlite, office):
    return start_on_sqlite(office.tools)
