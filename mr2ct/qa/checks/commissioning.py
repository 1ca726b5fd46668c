"""Check `commissioning`: whether the site has signed for this model with this scanner and protocol."""

from mr2ct.io.dicom.read.acquisition import Acquisition
from mr2ct.qa.judge import review_if_doubted
from mr2ct.qa.record import Check
from mr2ct.qa.site_record import SiteRecord


def check_commissioning(mr: Acquisition, sha256: str, precision: str, site: SiteRecord, problem: str) -> Check:
    entry = site.entry(sha256, precision, mr.scanner or "", mr.protocol or "")
    if entry:
        signed = "".join(f" {word} {value}" for word, value in (("on", entry.on), ("by", entry.by)) if value)
        message = f"The site commissioned this model, precision, scanner and protocol{signed}."
        return Check(name="commissioning", level="pass", value="on record", limit="on record", message=message)
    if not (mr.scanner and mr.protocol):
        problem = problem or "The MR does not name its scanner and protocol, so no commissioning record can cover it."
    doubt = problem or (
        f'This site has no commissioning record for this model in {precision} with scanner "{mr.scanner}" '
        f'and protocol "{mr.protocol}".'
    )
    return review_if_doubted("commissioning", "no record", "on record", [doubt], "")
