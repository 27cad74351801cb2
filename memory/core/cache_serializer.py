"""Encrypts what the cache keeps in Redis, with a key derived from the secret key."""

import base64
import json
from typing import Any

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac
from django_redis.serializers.base import BaseSerializer


class EncryptedSerializer(BaseSerializer):
    def dumps(self, value: Any) -> bytes:
        return _fernet().encrypt(json.dumps(value, ensure_ascii=False).encode())

    def loads(self, value: bytes) -> Any:
        try:
            return json.loads(_fernet().decrypt(value))
        except InvalidToken:  # Written under another secret key, so it is a miss.
            return None


def _fernet() -> Fernet:
    return Fernet(base64.urlsafe_b64encode(salted_hmac("cache", "", algorithm="sha256").digest()))
