"""The web application."""

import gc
from importlib import import_module

from django.conf import settings
from django.core.wsgi import get_wsgi_application

import earmark.celery  # noqa: F401 - names the settings, and lets pages send tasks
from jobs.garbage import rare_collections

with rare_collections():
    application = get_wsgi_application()
    import_module(settings.ROOT_URLCONF)
    import_module("dashboard.api.v1")
    gc.freeze()  # Or a page that makes many objects would wait while all the code is walked.
