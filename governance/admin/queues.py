"""django-rq's pages, which would otherwise let any staff user empty a queue."""

from django.contrib import admin
from django.urls import include, path
from django_rq.urls import get_admin_urlpatterns

from governance.actors import Can
from governance.admin.site import page, site

admin.site = site  # django-rq draws its frame from the default site

_pages = get_admin_urlpatterns(view_wrapper=page(Can.OPERATE))
urlpatterns = [path("queues/", include((_pages, "django_rq")))]
