"""Shows the console in each user's own time zone. The API stays in UTC."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from orchestration.core.models import User
from orchestration.core.util.periods import zone_names

View = Callable[[HttpRequest], HttpResponse]
COOKIE = "opsconsole_zone"  # the page's script sets it


def use_own_zone(view: View) -> View:
    def in_zone(request: HttpRequest) -> HttpResponse:
        if not (request.path.startswith("/admin/") and isinstance(user := request.user, User)):
            return view(request)
        if not user.time_zone and (found := request.COOKIES.get(COOKIE)) and found in zone_names():
            user.time_zone = found
            user.save(update_fields=["time_zone"])
        with timezone.override(user.zone):
            return view(request)

    return in_zone
