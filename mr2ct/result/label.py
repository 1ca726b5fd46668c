"""A result's verdict, in the words of its DICOM headers.

Commissioning reads `QA verdict: ...`, `Accepted failures: ...` and the derivation back from exported slices.
"""

from mr2ct.io.dicom.write.label import Label
from mr2ct.qa.record import QaRecord, failures


def label_of(qa: QaRecord) -> Label:
    """What the CT and its structure set say. The verdict comes before the model, as lists show few letters."""
    origin = qa.provenance
    model = f"{origin.model_name}, SHA-256 {origin.model_sha256}, {origin.precision}, {origin.tiling} tiling"
    failed = f" Accepted failures: {', '.join(failures(qa.checks))}." if qa.verdict == "fail" else ""
    beams = (
        f"Commissioned for {' and '.join(origin.beam_types)} beams only" if origin.beam_types else "Not commissioned"
    )
    return Label(
        model_name=origin.model_name,
        model_sha256=origin.model_sha256,
        title=f"Synthetic CT ({standing(qa)}) {origin.model_name}",
        derivation=f"Synthetic CT made from MR by mr2ct with model {model}",
        comment=f"SYNTHETIC CT. QA verdict: {qa.verdict}.{failed} {beams}. Not made by a certified medical device.",
        approvals="; earlier: ".join(map(str, reversed(qa.approvals))),
    )


def standing(qa: QaRecord) -> str:
    """The verdict and what has been done about it, in a few words."""
    if qa.verdict == "pass":
        return "QA pass"
    if qa.approvals:
        return f"QA {qa.verdict}, approved"
    if qa.verdict == "review":
        return "QA review needed"
    return "QA fail, withheld" if qa.withheld else "QA fail, accepted"
