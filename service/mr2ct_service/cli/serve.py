"""`mr2ct serve`, `mr2ct worker` and `mr2ct keys`."""

import argparse
import socket
import sys
from typing import TYPE_CHECKING

from mr2ct_service.cli._site import data_dir_option, site_settings

if TYPE_CHECKING:
    from mr2ct_workers.store.job_store import JobStore


def add_commands(commands: argparse._SubParsersAction) -> None:
    """Adds `serve`, `worker` and `keys`."""
    data = data_dir_option()
    device = argparse.ArgumentParser(add_help=False)
    device.add_argument("--device", choices=["auto", "cpu", "cuda"], help="default: MR2CT_DEVICE or auto")

    serve = commands.add_parser("serve", parents=[data, device], help="run the HTTP gateway and a worker")
    serve.add_argument("--host", metavar="H", default="127.0.0.1", help="address to listen on (default: %(default)s)")
    serve.add_argument("--port", metavar="P", type=int, default=8000, help="default: %(default)s; 0 takes a free one")
    serve.add_argument(
        "--workers", metavar="N", type=int, choices=range(65), default=1, help="workers to start (default: %(default)s)"
    )
    serve.add_argument("--demo", action="store_true", help="also convert a generated head phantom")
    serve.set_defaults(run=_serve)

    worker = commands.add_parser("worker", parents=[data, device], help="run one more worker; start one for each GPU")
    worker.add_argument("--check", action="store_true", help="only tell, by exit status, if one is alive on this host")
    worker.set_defaults(run=_work)

    keys = commands.add_parser("keys", help="manage named API keys").add_subparsers(metavar="ACTION", required=True)
    add = keys.add_parser("add", parents=[data], help="make a key and print it, this once")
    add.add_argument("name", help="the person or system, as the audit record will show it")
    add.add_argument("--role", choices=["submitter", "approver"], default="submitter", help="default: %(default)s")
    add.set_defaults(run=_add_key)
    revoke = keys.add_parser("revoke", parents=[data], help="stop a key from working, at once")
    revoke.add_argument("name")
    revoke.set_defaults(run=_revoke_key)
    resume = keys.add_parser("resume", parents=[data], help="let a key work again that a restore has suspended")
    resume.add_argument("name")
    resume.set_defaults(run=_resume_key)
    keys.add_parser("list", parents=[data], help="show names and roles").set_defaults(run=_list_keys)


def _serve(arguments: argparse.Namespace) -> None:
    from mr2ct_service.server import serve

    serve(site_settings(arguments), arguments.host, arguments.port, arguments.workers, arguments.demo)


def _work(arguments: argparse.Namespace) -> int:
    if arguments.check:
        return 0 if _store(arguments).live_worker_count(socket.gethostname()) else 1

    from mr2ct_workers.worker.supervisor import run_worker

    run_worker(site_settings(arguments))
    return 0


def _store(arguments: argparse.Namespace) -> "JobStore":
    from mr2ct_workers.store.job_store import JobStore

    settings = site_settings(arguments)
    if not (settings.database_url or settings.data_dir.exists()):
        print(f"Starting a new data folder at {settings.data_dir.resolve()}; serve from the same.", file=sys.stderr)
    return JobStore.open(settings)


def _add_key(arguments: argparse.Namespace) -> None:
    from mr2ct_service.keys import Role, add_key

    print(add_key(_store(arguments), arguments.name, Role(arguments.role)))


def _revoke_key(arguments: argparse.Namespace) -> None:
    from mr2ct_service.keys import revoke_key

    revoke_key(_store(arguments), arguments.name)


def _resume_key(arguments: argparse.Namespace) -> None:
    from mr2ct_service.keys import resume_key

    resume_key(_store(arguments), arguments.name)


def _list_keys(arguments: argparse.Namespace) -> None:
    from mr2ct_service.keys import list_keys

    for key in list_keys(_store(arguments)):
        status = "revoked" if key.revoked_at else "suspended" if key.suspended_at else "active"
        print(f"{key.name}\t{key.role}\t{status}")
