from rest_framework import serializers

from agents.models import Step
from agents.tools import sentence_of
from governance.reasons import WORTH_RETRYING, explain


class StepSerializer(serializers.ModelSerializer[Step]):
    would_have = serializers.SerializerMethodField()
    wrote = serializers.BooleanField()
    message = serializers.SerializerMethodField()
    worth_retrying = serializers.SerializerMethodField()

    class Meta:
        model = Step
        fields = read_only_fields = [
            *("id", "tool", "status", "would_have", "wrote", "needs_approval"),
            *("code", "message", "worth_retrying", "arguments", "reason", "revision"),
        ]

    def get_would_have(self, step: Step) -> str:
        """What the step does or would do. Empty if it was refused before that was known."""
        return sentence_of(step)

    def get_message(self, step: Step) -> str:
        return f"{explain(step.code)} {step.detail}".strip()

    def get_worth_retrying(self, step: Step) -> bool:
        """Whether a corrected plan can get past this refusal. If false, a retry is pointless."""
        return step.code in WORTH_RETRYING
