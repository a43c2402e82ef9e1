import pytest

from core.office import Office


@pytest.fixture
def office():
    return Office()


@pytest.fixture
def bot(start, office):
    return start(office.tools)


@pytest.fixture
def lite(start_on_sqlite, office):
    return start_on_sqlite(office.tools)
