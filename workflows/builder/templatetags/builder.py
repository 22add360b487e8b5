"""A template tag that lists a workflow's drafts on its page."""

from django import template
from django.db.models import QuerySet

from workflows.builder import services
from workflows.builder.models import Draft

register = template.Library()
register.simple_tag(services.open_draft_of)

MOST_LISTED = 50


@register.simple_tag
def open_drafts() -> QuerySet[Draft]:
    return Draft.objects.filter(is_open=True).order_by("-saved_at")[:MOST_LISTED]
