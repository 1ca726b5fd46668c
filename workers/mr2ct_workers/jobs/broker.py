"""The Celery app. A message says only that a job waits; the worker takes the oldest one from the table.

So a lost message is made up for by sending another, and a second delivery finds nothing to do.
"""

from pathlib import Path

from celery import Celery
from kombu import Queue

from mr2ct.core.errors import UsageError
from mr2ct_workers.settings import JobSettings

QUEUE = "mr2ct"
TASK = "mr2ct.run_next_job"


def celery_app(settings: JobSettings) -> Celery:
    """The app for Redis, or else for a queue of files in the data folder."""
    app = Celery("mr2ct", set_as_current=False, fixups=[])
    app.conf.update(
        task_default_queue=QUEUE,
        task_ignore_result=True,
        task_publish_retry=False,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        worker_redirect_stdouts=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
    )
    url = settings.broker_url.get_secret_value() if settings.broker_url else "filesystem://"
    if url.startswith("filesystem://"):
        folder = settings.data_dir.resolve() / "queue"
        drafts = folder / "drafts"
        drafts.mkdir(mode=0o700, parents=True, exist_ok=True)
        app.conf.update(
            broker_url="filesystem://localhost",
            broker_transport_options={
                "data_folder_in": str(folder),
                "data_folder_out": str(drafts),
                "control_folder": str(folder),
                "polling_interval": 0.05,
            },
            task_queues=[Queue(QUEUE, no_declare=True)],  # or Kombu keeps a file of bindings that a kill can damage
        )
    elif url.startswith(("redis://", "rediss://", "redis+socket://")):
        app.conf.update(broker_url=url, broker_transport_options={"socket_timeout": 5, "socket_connect_timeout": 5})
    else:
        raise UsageError("MR2CT_BROKER_URL must look like redis://:PASSWORD@HOST:6379/0")
    return app


def top_up(app: Celery, waiting_jobs: int) -> None:
    """Sends messages until the broker holds one for each waiting job."""
    with app.connection_for_write() as connection:
        connection.connect()
        missing = waiting_jobs - connection.default_channel.queue_declare(QUEUE).message_count
        # Kombu writes a message's file in place, so it is written as a draft and shown to the workers once whole.
        for draft in _drafts(app):
            draft.unlink(missing_ok=True)
        for _ in range(missing):
            app.send_task(TASK, connection=connection, ignore_result=True)
        for draft in _drafts(app):
            draft.rename(draft.parent.parent / draft.name)


def _drafts(app: Celery) -> list[Path]:
    folder = app.conf.broker_transport_options.get("data_folder_out")
    return list(Path(folder).iterdir()) if folder else []
