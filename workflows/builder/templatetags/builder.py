"""A template tag that lists a workflow's drafts on its page."""

from django import template
from django.db.models import QuerySet

from orchestration.core.actors import Actor
from orchestration.core.models import User
from orchestration.core.people import visibility
from workflows.builder import services
from workflows.builder.models import Draft

register = template.Library()
register.simple_tag(services.open_draft_of)

MOST_LISTED = 50


@register.simple_tag
def open_drafts(user: User) -> QuerySet[Draft]:
    seen = visibility.visible(Draft.objects.filter(is_open=True), Actor(user, "console"))
    return seen.order_by("-saved_at")[:MOST_LISTED]
