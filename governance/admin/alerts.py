"""The alerts that were sent, or would have been."""

from django.http import HttpRequest, HttpResponse
from django.urls import path
from django.utils.translation import gettext as _

from governance.actors import Can
from governance.admin.paging import page_of
from governance.admin.site import page, render
from governance.models import Alert


@page(Can.VIEW)
def alerts(request: HttpRequest) -> HttpResponse:
    rows = page_of(request, Alert.objects.all())
    return render(request, "inkader/config/alerts.html", _("Alerts"), page=rows)


urlpatterns = [path("governance/alert/", alerts, name="alerts")]
