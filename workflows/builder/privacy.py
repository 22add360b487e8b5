"""Prunes drafts that were published or discarded. Erasure only reports a draft."""

from orchestration.core.privacy.erasure import Place
from orchestration.core.privacy.retention import Rule
from workflows.builder.models import Draft

RULE = Rule(
    name="drafts",
    old=lambda before: Draft.objects.filter(is_open=False, saved_at__lt=before),
    order="saved_at",
)
PLACE = Place(
    "drafts", Draft.objects.all, ["revisions__source", "revisions__summary"], is_kept=True
)
