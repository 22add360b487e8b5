"""Signs queued `async_task` tasks again after the secret key has changed.

django-q2 ignores SECRET_KEY_FALLBACKS, and deletes a task whose signature it cannot check.
"""

from collections.abc import Sequence

from django.core.signing import BadSignature, TimestampSigner
from django_q.conf import Conf
from django_q.models import OrmQ


def renewed(payload: str, secrets: Sequence[str]) -> str:
    """Signed with the first of `secrets`, if any of them had signed it."""
    signer = TimestampSigner(key=secrets[0], fallback_keys=list(secrets[1:]), salt=Conf.PREFIX)
    try:
        return signer.sign(signer.unsign(payload))
    except BadSignature:
        return payload


def renew_queued(secrets: Sequence[str]) -> None:
    for pk, payload in OrmQ.objects.values_list("pk", "payload"):
        OrmQ.objects.filter(pk=pk).update(payload=renewed(payload, secrets))
