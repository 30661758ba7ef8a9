"""Starting, running, cancelling, retrying and recovering jobs."""

import json
import logging
from collections.abc import Callable
from typing import Any

from celery import current_app
from django.conf import settings
from django.db import connection, transaction
from django.db.models import F
from django.utils import timezone
from django.utils.module_loading import import_string

from jobs.errors import FinalError, InputError
from jobs.faults import explain
from jobs.leases import QUIET, beating
from jobs.logs import naming_job
from jobs.models import Job
from jobs.names import current_path
from jobs.progress import JobCancelled, Progress, storable

__all__ = ["cancel_job", "recover_jobs", "retry_job", "run_job", "start_job", "wake"]

logger = logging.getLogger(__name__)

_MAX_RECOVERIES = 3


def start_job(function: str, *, title: str, scope: int | None = None, **arguments: Any) -> Job:
    """Queue a call of `function(progress, **arguments)`, by its name in `JOBS` or its path.

    The function is imported only by the worker, may be run again after a crash, and returns a
    JSON object. The job's page shows that object's `summary` and links to its `url`.
    """
    function = current_path(function)
    job = Job.objects.create(
        function=function, title=title, scope=scope, arguments=arguments, heartbeat=timezone.now()
    )
    _dispatch(job)
    return job


def cancel_job(job: Job) -> None:
    row = Job.objects.filter(pk=job.pk)
    row.filter(state=Job.State.QUEUED).update(state=Job.State.CANCELLED, finished=timezone.now())
    row.filter(state=Job.State.RUNNING).update(cancel_requested=True)


def retry_job(job: Job) -> None:
    ended = Job.objects.filter(pk=job.pk, state__in=[Job.State.FAILED, Job.State.CANCELLED])
    if not ended.update(
        state=Job.State.QUEUED,
        foreground=False,
        cancel_requested=False,
        recoveries=0,
        fraction=0,
        message="",
        error="",
        result=None,
        finished=None,
        heartbeat=timezone.now(),
    ):
        raise InputError("Only a job that failed or was cancelled can be retried.")
    _dispatch(job)


def run_job(job_id: int, *, watcher: Callable[[float, str], None] | None = None) -> None:
    """Claim a queued job and do it. A message delivered twice finds nothing to claim."""
    now = timezone.now()
    with transaction.atomic():
        if not Job.objects.filter(pk=job_id, state=Job.State.QUEUED).update(
            state=Job.State.RUNNING, attempt=F("attempt") + 1, started=now, heartbeat=now
        ):
            return
        job = Job.objects.get(pk=job_id)
    level = logging.DEBUG if job.foreground else logging.INFO
    with naming_job(job.pk, job.title):
        logger.log(level, "Started" if job.attempt == 1 else f"Started, attempt {job.attempt}")
        progress = Progress(job, watcher=watcher)
        outcome = _attempt(job, progress)
        ended = outcome["state"] != Job.State.QUEUED
        progress.save(**outcome, finished=timezone.now() if ended else None)
        seconds = (timezone.now() - now).total_seconds()
        ending = f"{outcome['state'].label} after {seconds:.1f} s. {outcome.get('error', '')}"
        logger.log(level, storable(ending.strip()))


def recover_jobs() -> None:
    """Requeue the jobs whose worker went quiet, and wake again those whose message was lost."""
    now = timezone.now()
    quiet = Job.objects.filter(heartbeat__lt=now - QUIET)
    dead = quiet.filter(state=Job.State.RUNNING)
    dead.filter(cancel_requested=True).update(state=Job.State.CANCELLED, finished=now)
    dead.filter(foreground=True).update(
        state=Job.State.FAILED, finished=now, error="The command that ran it was stopped."
    )
    dead.filter(recoveries__gte=_MAX_RECOVERIES).update(
        state=Job.State.FAILED,
        finished=now,
        error="Its worker died each time that it ran. It may need more memory.",
    )
    dead.update(state=Job.State.QUEUED, recoveries=F("recoveries") + 1)
    for job in quiet.filter(state=Job.State.QUEUED):
        quiet.filter(pk=job.pk).update(heartbeat=now)  # Unless a worker has just claimed it.
        _dispatch(job)


def wake(task: str, *arguments: Any) -> None:
    """Send a Celery task once the transaction commits. A periodic sweep covers a lost one."""

    def send() -> None:
        try:
            current_app.send_task(task, args=arguments, retry=False)
        except Exception as error:  # Each transport has exceptions of its own.
            logger.warning("The broker did not take %s; the next sweep will: %s", task, error)

    if not settings.JOBS_EAGER:
        transaction.on_commit(send)


def _attempt(job: Job, progress: Progress) -> dict[str, Any]:
    """Call the job's function, and return what to write to its row."""
    try:
        with beating(progress.beat, seconds=1):
            result = import_string(job.function)(progress, **job.arguments)
        json.dumps(result, allow_nan=False)  # Fails here, where it can still be recorded.
        return {"state": Job.State.DONE, "result": result, "fraction": 1}
    except (JobCancelled, KeyboardInterrupt):
        return {"state": Job.State.CANCELLED}
    except FinalError as error:
        result = {"final": True, "url": error.url}
        return {"state": Job.State.FAILED, "error": str(error), "result": result}
    except InputError as error:
        return {"state": Job.State.FAILED, "error": str(error)}
    except Exception as error:
        return _failure(job, error)


def _failure(job: Job, error: Exception) -> dict[str, Any]:
    fault = explain(error)
    if fault is None:
        if settings.JOBS_EAGER:
            raise error
        logger.exception("Crashed")
        return {"state": Job.State.FAILED, "error": f"{type(error).__name__}: {error}"}
    if not connection.in_atomic_block:
        connection.close()  # It may be what broke.
    if fault.passing and not job.foreground and job.recoveries < _MAX_RECOVERIES:
        logger.warning("%s The sweep will start the job again. (%s)", fault.message, error)
        return {"state": Job.State.QUEUED, "recoveries": job.recoveries + 1}
    return {"state": Job.State.FAILED, "error": fault.message}


def _dispatch(job: Job) -> None:
    if settings.JOBS_EAGER:
        run_job(job.pk)
        job.refresh_from_db()
    else:
        wake("jobs.run", job.pk)
