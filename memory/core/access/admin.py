from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth.admin import GroupAdmin as BaseGroupAdmin
from django.contrib.auth.admin import UserAdmin as BaseUserAdmin
from django.contrib.auth.models import Group, User
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _
from unfold import widgets
from unfold.admin import ModelAdmin
from unfold.forms import AdminPasswordChangeForm, UserChangeForm, UserCreationForm

from memory.core.access.keys import create_key, revoke_key
from memory.core.access.models import ApiKey, Right, Workspace
from memory.core.access.scoped_admin import ScopedAdmin, ScopedFilter, access_of
from memory.core.forms import Lines
from memory.refs import validate_ref

admin.site.unregister([User, Group])


@admin.register(User)
class UserAdmin(BaseUserAdmin, ModelAdmin):
    form = UserChangeForm
    add_form = UserCreationForm
    change_password_form = AdminPasswordChangeForm

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        return super().get_queryset(request).filter(key=None)


@admin.register(Group)
class GroupAdmin(BaseGroupAdmin, ModelAdmin):
    pass


@admin.register(Workspace)
class WorkspaceAdmin(ScopedAdmin):
    operable = False
    list_display = ["name", "created_at"]
    search_fields = ["name"]
    filter_horizontal = ["staff"]

    def formfield_for_manytomany(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        kwargs["queryset"] = User.objects.filter(is_staff=True)
        return super().formfield_for_manytomany(db_field, request, **kwargs)


_LIMITS = _("One id a line. A key that names any character or novel reaches only those.")


class NewKeyForm(forms.ModelForm):
    rights = forms.MultipleChoiceField(
        label=_("Rights"),
        choices=Right.choices,
        initial=[Right.READ, Right.WRITE],
        widget=widgets.UnfoldAdminCheckboxSelectMultipleWidget,
    )
    characters = Lines(label=_("Characters"), validators=[validate_ref], help_text=_LIMITS)
    novels = Lines(label=_("Novels"), validators=[validate_ref], help_text=_LIMITS)


@admin.register(ApiKey)
class ApiKeyAdmin(ScopedAdmin):
    operable = False
    list_display = ["name", "prefix", "workspace", "can", "state", "expires_at"]
    list_filter = [("workspace", ScopedFilter)]
    list_select_related = ["workspace"]
    search_fields = ["name", "prefix"]
    fields = ["workspace", "name", "rights", "characters", "novels", "expires_at"]
    # Open sockets keep the reach they began with, so reach is changed by making a new key.
    fixed_fields = ("workspace", "rights", "characters", "novels")
    actions = ["revoke"]

    @admin.display(description=_("rights"))
    def can(self, key: ApiKey) -> str:
        return ", ".join(key.rights)

    @admin.action(description=_("Revoke the selected keys"), permissions=["change"])
    def revoke(self, request: HttpRequest, keys: QuerySet[ApiKey]) -> None:
        for key in keys:
            revoke_key(access_of(request), key)
            self.log_change(request, key, "Revoked.")
        self.message_user(request, _("The selected keys no longer work."))

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def get_form(self, request: HttpRequest, obj: Any = None, **kwargs: Any) -> Any:
        return super().get_form(request, obj, **(kwargs if obj else {**kwargs, "form": NewKeyForm}))

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        if change:
            obj.save(update_fields=["name", "expires_at"])
            return
        key, obj.secret = create_key(
            access_of(request).within(obj.workspace_id),
            obj.name,
            rights=obj.rights,
            characters=obj.characters,
            novels=obj.novels,
            expires_at=obj.expires_at,
        )
        obj.pk, obj.prefix = key.pk, key.prefix

    def response_add(self, request: HttpRequest, obj: Any, post_url_continue: Any = None) -> HttpResponse:
        return self.show_once(request, _("Your new key"), obj.secret)
