from functools import cache
from zoneinfo import available_timezones

from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

_known = cache(available_timezones)


def validate_zone(name: str) -> None:
    if name != "UTC" and name not in _known():
        raise ValidationError(_("Not an IANA time zone, such as Asia/Shanghai or UTC."))
