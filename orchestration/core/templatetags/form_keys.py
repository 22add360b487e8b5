"""Makes `{% csrf_token %}` add a one-time key, so that Django's and unfold's forms carry one too.

The settings list it among the template builtins, where it replaces Django's tag.
"""

import secrets

from django import template
from django.template.defaulttags import CsrfTokenNode
from django.utils.html import format_html

from orchestration.core.inbound.form_keys import FIELD

register = template.Library()


@register.simple_tag(takes_context=True)
def csrf_token(context: template.Context) -> str:
    return format_html(
        '{}<input type="hidden" name="{}" value="{}">',
        CsrfTokenNode().render(context),
        FIELD,
        secrets.token_urlsafe(24),
    )
