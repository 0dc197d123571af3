"""django-rq's pages, which would otherwise let any staff user empty a queue."""

from django.contrib import admin
from django.urls import include, path
from django_rq.urls import get_admin_urlpatterns, get_api_urlpatterns

from governance.actors import Can
from governance.admin.site import page, site

admin.site = site  # django-rq draws its frame from the default site

_pages = get_admin_urlpatterns(view_wrapper=page(Can.OPERATE))
# Its front page links to these.
for _pattern in get_api_urlpatterns():
    _pattern.callback = page(Can.OPERATE)(_pattern.callback)
    _pages.append(_pattern)
urlpatterns = [path("queues/", include((_pages, "django_rq")))]
