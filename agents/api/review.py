"""Approvals and handoffs. There is no route that sends a mail: a signed-in person does that."""

from typing import Any

from django.db.models import Prefetch, QuerySet
from django_filters import rest_framework as filters
from rest_framework import serializers
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from agents.api.cards import ApproveSerializer, BoundSerializer, HandOnSerializer
from agents.api.steps import StepSerializer
from agents.models import Approval, Handoff, Run, Step
from agents.review import approvals, decisions, handoffs
from governance.actors import Can
from governance.api.base import Routes, open_or_closed, post


class ApprovalSerializer(serializers.ModelSerializer[Approval]):
    status = serializers.SerializerMethodField()
    run = serializers.IntegerField(source="step.run_id")
    tool = serializers.CharField(source="step.tool")
    customer = serializers.CharField(source="step.run.customer")
    deal_id = serializers.CharField(source="step.run.deal_id")
    card = serializers.IntegerField(source="step.run.card_id")
    rep = serializers.IntegerField(source="card.rep_id", allow_null=True)
    recipient = serializers.SerializerMethodField()
    step = StepSerializer()
    asks = serializers.SerializerMethodField()

    class Meta:
        model = Approval
        fields = [
            *("id", "status", "run", "tool", "customer", "deal_id", "recipient", "step", "rep"),
            *("asks", "card", "created_at", "expires_at", "decided_by", "decided_at", "note"),
        ]

    def get_status(self, approval: Approval) -> str:
        """`open` while it waits for a person; after that, its step's status."""
        status = approval.step.status
        return "open" if status == Step.Status.AWAITING else status

    def get_asks(self, approval: Approval) -> list[str]:
        """The properties that the move's stage requires, to give as `values` when approving."""
        return list(approval.step.change.get("asks", ()))

    def get_recipient(self, approval: Approval) -> str:
        return str(approval.basis.get("recipient", ""))


class ApprovalFilter(filters.FilterSet):
    status = filters.ChoiceFilter(
        choices=[("open", "open"), ("closed", "closed")], method="with_status"
    )
    tool = filters.CharFilter()

    def with_status(self, rows: QuerySet[Approval], name: str, status: str) -> QuerySet[Approval]:
        keep = rows.filter if status == "open" else rows.exclude
        return keep(step__status=Step.Status.AWAITING)


class ApprovalRoutes(ListModelMixin, RetrieveModelMixin, Routes):
    """Steps that wait, or waited, for a person; newest first."""

    queryset = Approval.objects.select_related("step__run__card")
    serializer_class = ApprovalSerializer
    filterset_class = ApprovalFilter
    to_change = (Can.REVIEW,)

    @post(ApproveSerializer)
    def approve(self, request: Request, pk: int) -> Response:
        """Confirm a step. A mail is refused: only a signed-in person sends one."""
        return self.show(approvals.approve(pk, actor=self.actor, **self.given(ApproveSerializer)))

    @post(BoundSerializer)
    def reject(self, request: Request, pk: int) -> Response:
        """Refuse a step or a draft."""
        return self.show(approvals.reject(pk, actor=self.actor, **self.given(BoundSerializer)))

    @post(HandOnSerializer, url_path="hand-on")
    def hand_on(self, request: Request, pk: int) -> Response:
        """Give its card to another rep."""
        decisions.hand_on(
            self.get_object().card.pk, actor=self.actor, **self.given(HandOnSerializer)
        )
        return self.show(self.get_object())

    @post(None, url_path="cancel-send")
    def cancel_send(self, request: Request, pk: int) -> Response:
        """Put a mail that has not left yet back on its card."""
        return self.show(decisions.cancel_send(pk, actor=self.actor))


class PackageSerializer(serializers.Serializer[Any]):
    run = serializers.IntegerField()
    code = serializers.CharField()
    asked = serializers.CharField()
    done = serializers.ListField(child=serializers.CharField())
    left = serializers.ListField(child=serializers.CharField())
    why = serializers.CharField()

    def to_representation(self, run: Run) -> dict[str, Any]:
        package = handoffs.package_of(run, list(run.steps.all()))
        return {"run": run.pk, "code": run.stop_code, **vars(package)}


class HandoffSerializer(serializers.ModelSerializer[Handoff]):
    status = serializers.SerializerMethodField()
    runs = PackageSerializer(many=True)
    rep = serializers.IntegerField(source="card.rep_id", allow_null=True)
    taken_by = serializers.IntegerField(source="card.taken_by_id", allow_null=True)

    class Meta:
        model = Handoff
        fields = serializers.ALL_FIELDS

    def get_status(self, handoff: Handoff) -> str:
        return "resolved" if handoff.resolved_at else "open"


class HandoffFilter(filters.FilterSet):
    status = open_or_closed("resolved_at", "resolved")
    customer = filters.CharFilter()


class HandoffRoutes(ListModelMixin, RetrieveModelMixin, Routes):
    """What the agent left to a person, newest first."""

    queryset = Handoff.objects.select_related("card").prefetch_related(
        Prefetch("runs", Run.objects.select_related("ticket").order_by("pk")), "runs__steps"
    )
    serializer_class = HandoffSerializer
    filterset_class = HandoffFilter
    to_change = (Can.REVIEW,)

    @post(BoundSerializer)
    def resolve(self, request: Request, pk: int) -> Response:
        """Mark it as dealt with."""
        handoffs.resolve(pk, actor=self.actor, **self.given(BoundSerializer))
        return self.retrieve(request)

    @post(HandOnSerializer, url_path="hand-on")
    def hand_on(self, request: Request, pk: int) -> Response:
        """Give its card to another rep."""
        decisions.hand_on(
            self.get_object().card_id, actor=self.actor, **self.given(HandOnSerializer)
        )
        return self.retrieve(request)
