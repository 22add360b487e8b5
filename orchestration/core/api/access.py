from typing import Any

from knox.auth import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from orchestration.core.actors import Actor
from orchestration.core.api import rate_limits


class BearerToken(TokenAuthentication):
    def authenticate_credentials(self, token: bytes) -> Any:
        if not token.isalnum():
            raise AuthenticationFailed("Invalid token.")
        user, record = super().authenticate_credentials(token)
        # Here, because DRF's throttles come after permissions and would miss what is forbidden.
        rate_limits.count_token(record.token_key)
        return user, record


class CanView(BasePermission):
    """Every route needs its view permission. Services check the rest."""

    def has_permission(self, request: Request, view: Any) -> bool:
        if not request.user.is_authenticated:
            return False
        Actor.of(request).require(view.view_permission)
        return True
