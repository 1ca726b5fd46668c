import subprocess

from tests.tools import tool


def errors(*command):
    """The errors that `dciodvfy` or `dcentvfy` finds."""
    said = subprocess.run([tool(command[0]), *command[1:]], capture_output=True, text=True, errors="replace")
    return [line for line in (said.stdout + said.stderr).splitlines() if "Error" in line or "Abort" in line]
