"""`mr2ct doctor`."""

import argparse
from itertools import chain
from typing import Any


def add_commands(commands: Any) -> None:
    """Adds `doctor` to the command line."""
    parser = commands.add_parser(
        "doctor",
        help="try this machine and its settings",
        description="Tries the GPU's driver, each model on each device, and the service's storage, database, broker "
        "and destinations, as the MR2CT_* settings give them. It changes nothing.",
        epilog="Exit status: 0 all in order, 1 something needs doing.",
    )
    parser.set_defaults(run=_doctor)


def _doctor(_arguments: argparse.Namespace) -> int:
    from mr2ct_models.diagnosis import diagnose_models
    from mr2ct_service.diagnosis import diagnose_service

    problems = 0
    for diagnosis in chain(diagnose_models(), diagnose_service()):
        print(f"{'ok' if diagnosis.ok else 'PROBLEM':9}{diagnosis.subject}: {diagnosis.finding}", flush=True)
        if diagnosis.advice:
            print(f"{'':9}{diagnosis.advice}", flush=True)
        problems += not diagnosis.ok
    print(f"Problems: {problems}." if problems else "All is in order.")
    return 1 if problems else 0
