"""A stored report as it is served. Decisions that it does not hold are put in on the way out."""

import html
import re

from mr2ct_service.api.schemas import utc_text
from mr2ct_workers.store.tables import Job

_TOP = re.compile(r"(?=<(header|main|h1)\b)|\Z")
_HEADLINE = re.compile(r'(<!--verdict-->\s*<section class="verdict) \w+">.*?(?=<ul|</section>)', re.DOTALL)
_APPROVAL = re.compile(r'<p class="approval">.*?</p>', re.DOTALL)
_PICTURE = re.compile(r"<figure\b.*?</figure>|data:image/[^\"')<]*", re.DOTALL)


def with_decisions(report: str, job: Job) -> str:
    """Corrects a verdict box that no longer says how things stand. Release 0.1.0 put no approval in its reports."""
    if job.rejected_at:
        sentence = f"Rejected by {job.rejected_by} on {utc_text(job.rejected_at)}. Reason: {job.rejection_reason}"
        return _with_headline(report, "fail", "Rejected: do not use this CT", sentence)
    if job.superseded_by:
        return _with_headline(report, "fail", "Superseded: do not use this CT", str(job.why_withheld))
    if job.hold:
        return _with_headline(report, "review", f"On hold; QA’s verdict is {job.verdict}", str(job.why_withheld))
    if not job.approved_at or _APPROVAL.search(report):
        return report
    if job.verdict == "review":
        sentence = f"No check failed. {job.approved_by} judged these findings and released the CT."
        report = _with_headline(report, "review", "Review: approved", sentence)
    return _with_note(
        report,
        f"Approved and released by {job.approved_by} on {utc_text(job.approved_at)}. "
        f"Checks accepted: {job.accepted_checks or 'none named'}. Reason: {job.approval_reason}",
    )


def without_pictures(report: str) -> str:
    """The report for a caller who may not see the CT."""
    return _with_note(_PICTURE.sub("", report), "This CT is withheld, so only an approver’s report has its pictures.")


def _with_headline(report: str, level: str, headline: str, sentence: str) -> str:
    """The report under another headline, and without the approvals that no longer hold."""
    box = f' {level}"><strong>{html.escape(headline)}</strong> {html.escape(sentence)}'
    report, found = _HEADLINE.subn(lambda match: match[1] + box, _APPROVAL.sub("", report), count=1)
    return report if found else _with_note(report, f"{headline}. {sentence}")


def _with_note(report: str, text: str) -> str:
    note = f'<p style="border: 2px solid; padding: .6em 1em; font-weight: 600">{html.escape(text)}</p>'
    return _TOP.sub(lambda _: note, report, count=1)
