"""On the PYTHONPATH of test servers. It lets a test stop a worker at a chosen point of a real conversion.

A file `hold-POINT` in the folder that FAULTS_FOLDER names keeps the worker at that point until the file is gone,
`crash-POINT` kills its process there, and `gpu-POINT` fails as a lost GPU does, once.
Each arrival adds the process ID to the file `reached-POINT`.
"""

import os
import sys
import time
from pathlib import Path


def reach(point):
    folder = Path(os.environ["FAULTS_FOLDER"])
    with (folder / f"reached-{point}").open("a") as file:
        file.write(f"{os.getpid()}\n")
    if (folder / f"crash-{point}").exists():
        os.kill(os.getpid(), 9)
    if (folder / f"gpu-{point}").exists():
        from mr2ct.core.errors import DeviceLostError

        (folder / f"gpu-{point}").unlink()
        raise DeviceLostError("CUDA error 700")
    while (folder / f"hold-{point}").exists():
        time.sleep(0.02)


def install():
    import mr2ct
    from mr2ct import pipeline

    write_report = pipeline.Conversion.write_report

    def convert(*arguments, **options):
        reach("start")
        conversion = pipeline.convert(*arguments, **options)
        reach("written")
        return conversion

    def draw(*arguments):
        reach("report")
        return write_report(*arguments)

    mr2ct.convert, pipeline.Conversion.write_report = convert, draw


if "FAULTS_FOLDER" in os.environ and "mr2ct_workers.worker.process" in sys.orig_argv:
    install()
