"""The part of a report that a release changes. It is drawn from `qa.json` alone."""

import re

from mr2ct.qa.record import QaRecord
from mr2ct.reporting.pages import render

# No user's text can hold these marks, since all of it is escaped.
_BANNER = re.compile(r"<!--verdict-->.*<!--/verdict-->", re.S)


def restamped(page: str, qa: QaRecord) -> str:
    """A report with its verdict box drawn anew from `qa`."""
    return _BANNER.sub(lambda _: render("verdict.html", qa=qa).strip(), page)
