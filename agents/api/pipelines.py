from django.utils.translation import gettext as _
from rest_framework.request import Request
from rest_framework.response import Response

from agents.api.threads import waiting_on_hubspot
from crm import pipelines, properties
from crm.errors import CrmError
from governance.api.base import post
from governance.api.configuration import Removes, serializer_for
from governance.errors import Conflict
from governance.models import Pipeline
from governance.reasons import explain


class PipelineRoutes(Removes):
    """Pipelines, and whether they are in the pilot."""

    queryset = Pipeline.objects.all()
    serializer_class = serializer_for(Pipeline)
    set_once = ("pipeline_id",)

    @post(None, responses={204: None}, detail=False)
    def sync(self, request: Request) -> Response:
        """Read pipelines, stages, reps and the properties in use from HubSpot now."""
        try:
            with waiting_on_hubspot():
                pipelines.sync(actor=self.actor)
                properties.sync()
        except CrmError as error:
            message = _("Nothing was synced. %(why)s") % {"why": explain(error.code)}
            raise Conflict(message, code=error.code) from error
        return Response(status=204)
