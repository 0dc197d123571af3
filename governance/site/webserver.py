"""gunicorn's configuration."""

from governance.site import logs, settings

wsgi_app = "governance.site.wsgi:application"
preload_app = True
worker_class = "gthread"
workers = 2
threads = 8
graceful_timeout = 10
control_socket_disable = True
logconfig_dict = settings.LOGGING

logs.capture_uncaught_exceptions()
