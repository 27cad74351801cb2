from typing import cast

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from memory.core.access.models import Right
from memory.core.api.fields import Flag, Ref, Text, Time, Unset
from memory.core.api.serializers import PageQuery, StrictSerializer
from memory.core.api.views import View, list_of, operation, render
from replies.webhooks.models import Dispatch, Webhook
from replies.webhooks.services import change_webhook, create_webhook, delete_webhook, find_webhook
from replies.webhooks.types import WebhookValues


class WebhookIn(StrictSerializer):
    url = Text(max_length=2000)
    character = Ref(required=False, allow_null=True, help_text="Only this character's events.")
    enabled = Flag(required=False)


class WebhookEdit(WebhookIn):
    url = Text(max_length=2000, required=False)


class WebhookOut(serializers.Serializer):
    id = serializers.CharField(source="ref")
    url = serializers.CharField()
    character = Unset()
    enabled = serializers.BooleanField()
    last_error = serializers.CharField(help_text="Empty if the last attempt succeeded.")
    created_at = Time()


class NewWebhookOut(WebhookOut):
    secret = serializers.CharField(help_text="Verifies signatures. It is shown only now.")


class DeliveryOut(serializers.Serializer):
    seq = serializers.IntegerField(source="event.seq")
    type = serializers.CharField(source="event.type")
    state = serializers.ChoiceField(Dispatch.State.values)
    attempts = serializers.IntegerField()
    status = serializers.IntegerField(allow_null=True)
    error = serializers.CharField()
    next_at = Time(allow_null=True)


class WebhooksView(View):
    tag = "webhooks"

    @operation("list_webhooks", Right.READ, {200: list_of("webhooks", WebhookOut)}, query=PageQuery)
    def get(self, request: Request) -> Response:
        return self.page("webhooks", self.access.scope(Webhook.objects.order_by("pk")), WebhookOut)

    @operation(
        "create_webhook",
        Right.WRITE,
        {201: NewWebhookOut},
        body=WebhookIn,
        example={"url": "https://bot.example/hook"},
    )
    def post(self, request: Request) -> Response:
        """Sends every later event to a URL, signed as Standard Webhooks. Needs `read` as well."""
        return Response(
            render(NewWebhookOut, create_webhook(self.access, cast(WebhookValues, self.body))), status=201
        )


class WebhookView(View):
    tag = "webhooks"

    @operation("get_webhook", Right.READ, {200: WebhookOut})
    def get(self, request: Request, webhook: str) -> Response:
        return Response(render(WebhookOut, find_webhook(self.access, webhook)))

    @operation("change_webhook", Right.WRITE, {200: WebhookOut}, body=WebhookEdit, example={"enabled": True})
    def patch(self, request: Request, webhook: str) -> Response:
        found = find_webhook(self.access, webhook)
        change_webhook(self.access, found, cast(WebhookValues, self.body))
        return Response(render(WebhookOut, found))

    @operation("delete_webhook", Right.WRITE, {204: None})
    def delete(self, request: Request, webhook: str) -> Response:
        delete_webhook(self.access, find_webhook(self.access, webhook))
        return Response(status=204)


class DeliveriesView(View):
    tag = "webhooks"

    @operation("list_deliveries", Right.READ, {200: list_of("deliveries", DeliveryOut)}, query=PageQuery)
    def get(self, request: Request, webhook: str) -> Response:
        """The webhook's log, newest first."""
        rows = find_webhook(self.access, webhook).dispatches.select_related("event").order_by("-pk")
        return self.page("deliveries", rows, DeliveryOut)
