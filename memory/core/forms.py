from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminTextareaWidget

from memory.core import limits
from memory.core.errors import Problem


class Lines(forms.CharField):
    """A list of strings, one a line. Its validators see each line."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(required=False, widget=UnfoldAdminTextareaWidget({"rows": 3}), **kwargs)

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> Any:
        return [line.strip() for line in (value or "").splitlines() if line.strip()]

    def run_validators(self, value: Any) -> None:
        if len(value) > limits.FORM_LINES:
            raise forms.ValidationError(f"Has more than {limits.FORM_LINES:,} lines.")
        for line in value:
            super().run_validators(line)


@contextmanager
def refused_at(form: forms.BaseForm, field: str) -> Iterator[None]:
    """Shows what the API would refuse as an error on a form's field."""
    try:
        yield
    except Problem as problem:
        form.add_error(field, problem.details[0][1] if problem.details else problem.message)


class Unchanged(forms.BaseModelForm):
    """Refuses to save over what someone else has changed since the page was opened."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fingerprint = sha256(
            repr([(name, self.initial.get(name)) for name in self.fields]).encode()
        ).hexdigest()

    def clean(self) -> Any:
        if self.data.get("_opened", self.fingerprint) != self.fingerprint:
            self.add_error(
                None, _("Someone changed this since it was opened. Open it again to see their change.")
            )
        return super().clean()
