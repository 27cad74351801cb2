"""The base of every admin page: rows, choices, filters and actions all stay within the user's reach."""

from collections.abc import Iterable, Iterator
from typing import Any, cast

from django.contrib import admin, messages
from django.contrib.auth.models import User
from django.db import models
from django.forms import ModelChoiceField
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse
from unfold.admin import ModelAdmin

from memory.access.models import Scoped
from memory.access.rights import Access
from memory.errors import Problem


def access_of(request: HttpRequest) -> Access:
    if not hasattr(request, "access"):
        request.access = Access.of_staff(cast(User, request.user))  # type: ignore[attr-defined]
    return cast(Access, request.access)  # type: ignore[attr-defined]


def _owned_by(owner: type[models.Model], path: str = "") -> Iterator[tuple[type[models.Model], str]]:
    """The models with admin pages that are deleted with this one, each with its lookup back to it."""
    for relation in owner._meta.related_objects:
        model: Any = relation.related_model
        if (
            relation.on_delete is models.CASCADE
            and admin.site.is_registered(model)
            and model.workspace_path.split("__")[0] == relation.field.name
        ):
            yield model, f"{relation.field.name}{path}"
            yield from _owned_by(model, f"__{relation.field.name}{path}")


class ScopedFilter(admin.RelatedFieldListFilter):
    """Django's own filter would list every workspace's names."""

    def field_choices(self, field: Any, request: HttpRequest, model_admin: Any) -> list[Any]:
        rows = access_of(request).scope(field.related_model._default_manager.all())
        return [(row.pk, str(row)) for row in rows]


class ScopedAdmin(ModelAdmin):
    # Chosen when a row is added, and shown read-only after.
    fixed_fields: tuple[str, ...] = ()
    warn_unsaved_form = True

    def get_queryset(self, request: HttpRequest) -> models.QuerySet:
        return access_of(request).scope(super().get_queryset(request))

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> tuple[str, ...]:
        return (*super().get_readonly_fields(request, obj), *(self.fixed_fields if obj else ()))

    def formfield_for_foreignkey(
        self, db_field: Any, request: HttpRequest, **kwargs: Any
    ) -> ModelChoiceField:
        if issubclass(db_field.related_model, Scoped):
            kwargs["queryset"] = access_of(request).scope(db_field.related_model._default_manager.all())
            if db_field.name == "workspace" and len(ids := access_of(request).workspace_ids) == 1:
                kwargs["initial"] = ids[0]
        return cast(ModelChoiceField, super().formfield_for_foreignkey(db_field, request, **kwargs))

    def delete_queryset(self, request: HttpRequest, queryset: models.QuerySet) -> None:
        for row in queryset:
            self.delete_model(request, row)

    def get_deleted_objects(
        self, objs: Iterable[models.Model], request: HttpRequest
    ) -> tuple[list[str], dict[str, int], set[str], list[str]]:
        # Django would load and list every message under a character before asking "are you sure?".
        rows = list(objs)
        counts = {self.opts.verbose_name_plural: len(rows)}
        for model, path in _owned_by(self.model):
            if count := model._default_manager.filter(**{f"{path}__in": rows}).count():
                counts[model._meta.verbose_name_plural] = count
        return [str(row) for row in rows], counts, set(), []

    def get_object(self, request: HttpRequest, object_id: str, from_field: Any = None) -> Any:
        # SQLite fails on a number past 64 bits, where it should find nothing.
        return super().get_object(request, object_id, from_field) if len(object_id) < 19 else None

    def show_once(self, request: HttpRequest, title: object, secret: str) -> HttpResponse:
        # A page, not a message: messages travel in a cookie.
        context = {
            **self.admin_site.each_context(request),
            "title": title,
            "secret": secret,
            "opts": self.opts,
        }
        return TemplateResponse(request, "admin/secret.html", context)

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        try:
            return cast(HttpResponse, super().changeform_view(request, *args, **kwargs))
        except Problem as problem:
            # Forms check first, so this is a race with another writer. Nothing was saved.
            messages.error(request, problem.message)
            return HttpResponseRedirect(request.get_full_path())


class RecordAdmin(ScopedAdmin):
    """Rows that the service writes, and people only read."""

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_operate_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """For actions, such as cancelling, on rows that have no form."""
        return bool(super().has_change_permission(request))
