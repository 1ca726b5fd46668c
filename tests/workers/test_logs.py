import json
import subprocess
import sys

PROGRAM = """
import logging
from mr2ct_workers.logs import configure_logging
configure_logging("INFO")
import pydicom
pydicom.Dataset().SOPInstanceUID = "Quirin"
logging.getLogger("mr2ct_workers").info("job accepted")
"""


def test_a_library_that_is_imported_later_quotes_no_value_into_the_log():
    log = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True, check=True).stderr
    assert [json.loads(line)["message"] for line in log.splitlines()] == ["job accepted"]
