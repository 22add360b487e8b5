import pytest

from tests.support.asking import Asker


@pytest.fixture
def asker(transactional_db, engine, partner):
    """Tools read the database from their own threads, so what a test makes must be committed."""
    return Asker(engine, partner)
