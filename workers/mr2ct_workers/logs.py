"""One JSON object a line on stderr, with no patient identity."""

import json
import logging
import traceback
from datetime import UTC, datetime

_STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "color_message", "data"}
# These quote the values of DICOM elements and of multipart headers.
_SILENCED = ("pydicom", "pynetdicom", "python_multipart", "py.warnings")


class JsonFormatter(logging.Formatter):
    """Writes a record and its `extra` fields as JSON."""

    def format(self, record: logging.LogRecord) -> str:
        """The record as one line."""
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            "pid": record.process,
            **{name: value for name, value in vars(record).items() if name not in _STANDARD_FIELDS},
        }
        if record.exc_info and (error := record.exc_info[1]):
            # Where it happened, but not its message, which may quote the data.
            entry["exception"] = type(error).__name__
            entry["stack"] = [f"{at.filename}:{at.lineno}" for at in traceback.extract_tb(error.__traceback__)]
        return json.dumps(entry, default=str)


def configure_logging(level: str) -> None:
    """Sends mr2ct's log to stderr, and silences the libraries that quote data."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    # A level would not do: pydicom sets its own when it is imported, which may be later.
    handler.addFilter(lambda record: not record.name.startswith(_SILENCED))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    for name in ("mr2ct", "mr2ct_workers", "mr2ct_service"):
        logging.getLogger(name).setLevel(level)
