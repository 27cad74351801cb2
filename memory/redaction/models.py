from django.core.exceptions import ValidationError
from django.db import models
from django.utils.translation import gettext_lazy as _

from memory.core.access.models import Scoped, Workspace
from memory.language.patterns import compiled

REDACTED = "[REDACTED]"


class Redaction(Scoped):
    workspace_path = "workspace"
    character_path = None

    workspace = models.ForeignKey(Workspace, models.CASCADE, verbose_name=_("workspace"))
    find = models.CharField(_("find"), max_length=1000)
    is_pattern = models.BooleanField(_("is a pattern"), default=False, help_text=_("In RE2's syntax."))
    replacement = models.CharField(_("replace with"), max_length=200, blank=True, default=REDACTED)

    class Meta:
        verbose_name = _("redaction")
        verbose_name_plural = _("redactions")

    def __str__(self) -> str:
        return f"redaction {self.pk}"

    def clean(self) -> None:
        try:
            if self.is_pattern and self.find and compiled(self.find).search(""):
                raise ValueError("Matches the empty text, and so would match everywhere.")
        except ValueError as error:
            raise ValidationError({"find": str(error)}) from None
