import importlib
import logging
import pkgutil
from typing import Any

from django.urls import include, path

import agents.admin
import governance.admin
from governance.admin.site import site

pages: list[Any] = []
urlpatterns: list[Any] = []
for package in (governance.admin, agents.admin):
    for found in pkgutil.iter_modules(package.__path__):
        try:
            module = importlib.import_module(f"{package.__name__}.{found.name}")
        except Exception:
            logging.getLogger(__name__).exception("Could not load %s", found.name)
        else:
            pages += getattr(module, "urlpatterns", [])
for prefix, name in (
    ("api/", "agents.api.urls"),
    ("halt/", "agents.views.halt"),
    ("webhooks/", "agents.views.webhooks"),
    ("", "agents.views.probes"),
):
    try:
        urlpatterns.append(path(prefix, include(name)))
    except Exception:
        logging.getLogger(__name__).exception("Could not load %s", name)
urlpatterns += [
    path("i18n/", include("django.conf.urls.i18n")),
    path("admin/", include(pages)),
    path("admin/", site.urls),
]
