"""The address to which Slack and Telegram send messages and presses."""

from django.http import HttpResponse
from rest_framework.request import Request

from opsconsole.chat import incoming, services
from orchestration.core.api.base import SignedView


class UpdateView(SignedView):
    schema = None

    def post(self, request: Request, service: str) -> HttpResponse:
        app = services.find_app(service)
        body, headers = self.signed_body(request), request.headers
        update, answer = services.gateway_of(app).read_request(body, headers)
        if update:
            incoming.store(app, update)
        return HttpResponse(answer, "text/plain; charset=utf-8")
