"""The Celery app. A message says only that a job waits; the worker takes the oldest one from the table.

So a lost message is made up by sending another, and a second delivery finds nothing to do.
"""

from contextlib import suppress
from pathlib import Path
from queue import Empty
from typing import Any
from uuid import uuid4

from celery import Celery
from kombu.transport import filesystem, virtual
from kombu.utils import json

from mr2ct.core.errors import UsageError
from mr2ct_workers.settings import JobSettings

QUEUE = "mr2ct"
TASK = "mr2ct.run_next_job"


class FolderChannel(filesystem.Channel):
    """Kombu's filesystem channel, except that half a file, left by a kill or a full disk, does not stop the worker."""

    supports_fanout = False
    get_table = virtual.Channel.get_table

    def _put(self, queue: str, payload: dict[str, Any], **_options: object) -> None:  # type: ignore[override]
        draft = Path(self.data_folder_out, f"{uuid4().hex}.{queue}.draft")
        try:
            draft.write_text(json.dumps(payload))
            draft.rename(draft.with_suffix(".msg"))
        finally:
            draft.unlink(missing_ok=True)

    def _get(self, queue: str, timeout: float | None = None) -> dict[str, Any]:
        for message in Path(self.data_folder_in).glob(f"*.{queue}.msg"):
            with suppress(FileNotFoundError, ValueError):
                payload = message.read_bytes()
                message.unlink()
                return json.loads(payload)
        raise Empty


class FolderTransport(filesystem.Transport):
    Channel = FolderChannel


def celery_app(settings: JobSettings) -> Celery:
    app = Celery("mr2ct", set_as_current=False, fixups=[])
    app.conf.update(
        task_default_queue=QUEUE,
        task_ignore_result=True,
        task_publish_retry=False,
        task_acks_late=True,
        task_time_limit=settings.job_time_limit_s,
        worker_prefetch_multiplier=1,
        worker_pool_start_method="spawn",
        worker_proc_alive_timeout=300,
        worker_lost_wait=0.5,
        worker_enable_remote_control=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_redirect_stdouts=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
    )
    url = settings.broker_url.get_secret_value() if settings.broker_url else "filesystem://"
    if url.startswith("filesystem://"):
        folder = settings.data_dir.resolve() / "queue"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        app.conf.update(
            broker_url="filesystem://localhost",
            broker_transport=f"{__name__}:FolderTransport",
            broker_transport_options={
                "data_folder_in": str(folder),
                "data_folder_out": str(folder),
                "polling_interval": 0.05,
            },
        )
    elif url.startswith(("redis://", "rediss://", "redis+socket://")):
        app.conf.update(broker_url=url, broker_transport_options={"socket_timeout": 5, "socket_connect_timeout": 5})
    else:
        raise UsageError("MR2CT_BROKER_URL must look like redis://:PASSWORD@HOST:6379/0")
    return app


def top_up(app: Celery, waiting_jobs: int) -> None:
    """See to it that the broker holds one message for each waiting job."""
    with app.connection_for_write() as connection:
        connection.connect()
        held = connection.default_channel.queue_declare(QUEUE).message_count
        for _ in range(waiting_jobs - held):
            app.send_task(TASK, connection=connection, ignore_result=True)
