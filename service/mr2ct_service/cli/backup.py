"""`mr2ct backup` and `mr2ct restore`."""

import argparse
from pathlib import Path

from mr2ct.core.errors import UsageError
from mr2ct_service.cli._site import data_dir_option, site_settings


def add_commands(commands: argparse._SubParsersAction) -> None:
    """Adds `backup` and `restore`."""
    backup = commands.add_parser(
        "backup", parents=[data_dir_option()], help="copy the service's jobs into a new folder"
    )
    backup.add_argument("folder", metavar="BACKUP", type=Path)
    backup.set_defaults(run=_back_up)
    restore = commands.add_parser("restore", parents=[data_dir_option()], help="bring a backup into a new data folder")
    restore.add_argument("folder", metavar="BACKUP", type=Path)
    restore.set_defaults(run=_restore)


def _back_up(arguments: argparse.Namespace) -> None:
    from mr2ct_service.backup import back_up
    from mr2ct_workers.store.job_store import JobStore

    settings = site_settings(arguments)
    if not (settings.data_dir / "jobs").is_dir():
        raise UsageError(f"{settings.data_dir.resolve()} is no data folder. Name the service's with --data-dir.")
    count = back_up(JobStore.open(settings), arguments.folder)
    print(f"Backed up to {arguments.folder}. Jobs with images: {count}. It holds patients' data, unencrypted.")


def _restore(arguments: argparse.Namespace) -> None:
    from mr2ct_service.api.schemas import utc_text
    from mr2ct_service.backup import restore

    restored = restore(arguments.folder, site_settings(arguments))
    print(f"Restored the backup of {utc_text(restored.made_at)}. Jobs with images: {restored.jobs}.")
    print("Anything erased since then is back, and anything submitted or decided since is not.")
    if restored.open_series:
        print(f"Series that were still arriving, whose CTs will be held: {restored.open_series}.")
    for heading, lines in (
        ("Unsent CTs, held until a person approves them on the review page", restored.held),
        ("Jobs whose images are not in the backup, now marked as erased", restored.missing),
        ("Suspended keys. Unless one was revoked since, run `mr2ct keys resume NAME`", restored.suspended_keys),
    ):
        if lines:
            print(f"{heading}: {len(lines)}", *(f"  {line}" for line in lines), sep="\n")
