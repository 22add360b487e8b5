"""The base of routes that take signed webhooks in place of a token."""

import io

from drf_spectacular.utils import OpenApiParameter
from rest_framework.request import Request
from rest_framework.views import APIView

from orchestration.core.api.parsing import read_body, refuse_chunks


def signature_headers(*, required: bool) -> list[OpenApiParameter]:
    return [
        OpenApiParameter(f"webhook-{name}", str, OpenApiParameter.HEADER, required=required)
        for name in ("id", "timestamp", "signature")
    ]


SIGNATURE_HEADERS = signature_headers(required=True)


class SignedView(APIView):
    authentication_classes = ()
    permission_classes = ()

    def signed_body(self, request: Request) -> bytes:
        refuse_chunks(request)
        return read_body(request.stream or io.BytesIO())
