"""Django and Celery settings. docs/running.md lists the environment variables."""

from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import urlsplit

import django_stubs_ext
import environ

from earmark.environment import address, database_settings, storage_settings, time_zone
from earmark.home import prepare_home, stored_secret_key

django_stubs_ext.monkeypatch()  # Lets Django's classes take type parameters.
_env = environ.Env()
_package = Path(__file__).resolve().parent
# A wheel has templates/ and static/ inside this package; a checkout has them beside it.
_root = _package if (_package / "templates").is_dir() else _package.parent

EARMARK_HOME = prepare_home(Path(_env.str("EARMARK_HOME", "") or "~/.earmark"))
# The address at which listeners reach this installation, when that is not loopback.
EARMARK_URL = address(_env, "EARMARK_URL", "https", "http")
MTURK_ENDPOINT = address(_env, "EARMARK_MTURK_ENDPOINT", "https", "http")
PROLIFIC_TOKEN = _env.str("EARMARK_PROLIFIC_TOKEN", "").strip()
PROLIFIC_ENDPOINT = _env.str("EARMARK_PROLIFIC_ENDPOINT", "https://api.prolific.com/api/v1")

SECRET_KEY = _env.str("EARMARK_SECRET_KEY", "") or stored_secret_key(EARMARK_HOME)
DEBUG = False
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]"]
if EARMARK_URL:
    _public = urlsplit(EARMARK_URL)
    ALLOWED_HOSTS.append(_public.hostname or "")
    CSRF_TRUSTED_ORIGINS = [f"{_public.scheme}://{_public.netloc}"]
    # The server listens on loopback, so only the proxy in front of it can set this header.
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
_https = EARMARK_URL.lower().startswith("https://")
if _https:
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_SSL_HOST = _public.netloc
    SECURE_REDIRECT_EXEMPT = [r"^health/?$"]  # It is asked from behind the proxy.
    # Browsers' preload lists take a host only once this is raised to a year.
    SECURE_HSTS_SECONDS = _env.int("EARMARK_HSTS_DAYS", 30) * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
# How many proxies stand in front, each of which adds to X-Forwarded-For.
EARMARK_PROXIES = _env.int("EARMARK_PROXIES", int(_https))
EARMARK_RATE_LIMITS = _env.bool("EARMARK_RATE_LIMITS", True)

INSTALLED_APPS = [
    "earmark",
    "dashboard",
    "hits",
    "modeling",
    "annotation",
    "jobs",
    "django_htmx",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "dashboard.security.bodies.whole_bodies",
    "earmark.failures.refuse_nul",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "dashboard.security.policy.content_security_policy",
    "dashboard.security.limits.PublicLimitsMiddleware",
    "dashboard.excel.byte_order_mark",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "dashboard.security.repeats.RepeatsMiddleware",
]
# Each is mounted under a collection.
COLLECTION_PAGES = [
    "annotation.importing.urls",
    "annotation.ingest.urls",
    "annotation.languages.urls",
    "annotation.library.urls",
    "annotation.questions.urls",
    "annotation.screening.urls",
    "annotation.vocabulary.urls",
    "hits.urls",
    "hits.campaigns.urls",
    "hits.payments.urls",
    "modeling.adaptive.urls",
    "modeling.cooccurrence.urls",
    "modeling.experiments.urls",
    "modeling.search.urls",
    "modeling.tagging.urls",
    "modeling.tracks.urls",
    "modeling.training.urls",
    "dashboard.urls",
    "dashboard.people.urls",
    "dashboard.rehearsals.urls",
    "dashboard.releases.urls",
    "dashboard.steering.urls",
]
ROOT_URLCONF = "earmark.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_root / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "annotation.web.navigation.navigation",
            ],
            "builtins": [
                "django.contrib.humanize.templatetags.humanize",
                "django.templatetags.static",
                "annotation.templatetags.earmark",
                "hits.templatetags.amounts",
                "hits.templatetags.wording",
            ],
        },
    }
]
FORM_RENDERER = "django.forms.renderers.TemplatesSetting"

DATABASES = {"default": database_settings(_env, EARMARK_HOME)}
LOCK_SECONDS = 60  # How long PostgreSQL waits for a collection, as SQLite does for its file.
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

AUTH_USER_MODEL = "annotation.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
PASSWORD_RESET_TIMEOUT = 24 * 3600
LOGIN_URL = LOGOUT_REDIRECT_URL = "login"
LOGIN_REDIRECT_URL = "home"

USE_I18N = False
TIME_ZONE = time_zone(_env)

MEDIA_ROOT = EARMARK_HOME / "files"
STORAGES = {
    "default": storage_settings(_env),
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
DATA_UPLOAD_MAX_NUMBER_FILES = 5000
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20000
STATIC_URL = "/static/"
# Swagger UI's files are found, not installed as an app, which would slow every command's start.
_ninja = Path(str(distribution("django-ninja").locate_file("ninja")))
STATICFILES_DIRS = [_root / "static", _ninja / "static"]
WHITENOISE_USE_FINDERS = True

_redis = address(_env, "REDIS_URL", "redis", "rediss")
BROKER_FILE = None if _redis else EARMARK_HOME / "broker.sqlite3"
CELERY_BROKER_URL = _redis or f"sqla+sqlite:///{BROKER_FILE}?timeout=60"
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
if _redis:  # A page that wakes a worker must not hang on a broker that is gone or silent.
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        "socket_connect_timeout": 3,
        "socket_timeout": 3,
        "socket_keepalive": True,
    }
if _redis.lower().startswith("rediss:"):  # Left to itself, Celery accepts any certificate.
    CELERY_BROKER_USE_SSL = {"ssl_cert_reqs": "required", "ssl_check_hostname": True}
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_DEFAULT_QUEUE = "work"
# Collecting and paying have a queue of their own, so that training never delays them.
CELERY_TASK_ROUTES = {"hits.*": {"queue": "money"}, "jobs.sweep": {"queue": "money"}}
# No task of ours is acknowledged late, so this only quiets a warning at each reconnection.
CELERY_WORKER_CANCEL_LONG_RUNNING_TASKS_ON_CONNECTION_LOSS = True
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_BEAT_SCHEDULE = {
    "sweep jobs": {"task": "jobs.sweep", "schedule": 10, "options": {"expires": 10}},
    "assess listeners": {"task": "annotation.assess", "schedule": 15, "options": {"expires": 15}},
    "count tags": {"task": "annotation.count", "schedule": 15, "options": {"expires": 15}},
    "steer campaigns": {"task": "dashboard.steer", "schedule": 15, "options": {"expires": 15}},
    "forget forms": {"task": "dashboard.forget", "schedule": 600, "options": {"expires": 600}},
    "sync campaigns": {"task": "hits.sync", "schedule": 2, "options": {"expires": 4}},
}
# Runs a job inside the call that starts it. For unit tests only.
JOBS_EAGER = False

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "filters": {"job": {"()": "jobs.logs.JobFilter"}},
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s%(job)s: %(message)s"}},
    "handlers": {
        "stderr": {"class": "logging.StreamHandler", "formatter": "plain", "filters": ["job"]}
    },
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "jobs": {"level": "INFO" if _env.bool("EARMARK_LOG_JOBS", True) else "WARNING"},
        # A refused request is no fault, and its path may hold a listener's token.
        "django.request": {"level": "ERROR"},
    },
}
