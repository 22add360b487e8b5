"""Prunes drafts that were published or discarded."""

from orchestration.core.data.retention import Rule
from workflows.builder.models import Draft

RULE = Rule(
    name="drafts",
    old=lambda before: Draft.objects.filter(is_open=False, saved_at__lt=before),
    order="saved_at",
)
