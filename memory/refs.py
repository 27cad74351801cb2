"""A ref is the caller's own id for a thing. Primary keys never leave the service."""

import re
import secrets

from django.core.exceptions import ValidationError
from django.db import models
from django.utils.translation import gettext_lazy as _

REF_LENGTH = 128
_REF = re.compile(rf"[^/\x00-\x1f\x7f\ud800-\udfff]{{1,{REF_LENGTH}}}")


def validate_ref(value: str) -> None:
    # HTTP clients rewrite "." and ".." in a path, so such an id could never be read back.
    if not _REF.fullmatch(value) or value in (".", ".."):
        raise ValidationError(
            _("An id has 1 to 128 characters, no '/' or control character, and is not '.' or '..'.")
        )


def new_ref(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(10)}"


def ref_field() -> "models.CharField[str, str]":
    return models.CharField(_("id"), max_length=REF_LENGTH, validators=[validate_ref])
