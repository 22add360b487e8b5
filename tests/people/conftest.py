import pytest

from orchestration.core.actors import Actor
from orchestration.core.people import teams


@pytest.fixture
def member(staff, admin):
    """Makes an actor with a role, in a team."""

    def make(name, role, team):
        user = staff(role, name)
        teams.add_team(slug=team, members=[user], actor=admin)
        return Actor(user, "console")

    return make
