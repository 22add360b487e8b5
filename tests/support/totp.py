"""An authenticator app."""

import base64
import time

from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP


def code_for(secret, seconds_on=0):
    return TOTP(base64.b32decode(secret), 6, SHA1(), 30).generate(time.time() + seconds_on).decode()
