"""Says which drafts belong to a private team."""

from django.db.models import Q

from orchestration.core.models import Team
from orchestration.core.people import visibility
from workflows.builder.models import Draft
from workflows.models import Version


def _drafts(outsider: visibility.Outsider) -> Q:
    versions = Version.objects.filter(visibility.hidden_rows(Version, outsider)).values("pk")
    teams = Team.objects.filter(pk__in=outsider.teams).values("slug")
    return Q(base__in=versions) | Q(owner__in=teams)


RULES = [visibility.Rule(Draft, hidden=_drafts, subject_type="draft")]
