"""Check `position`: whether the patient lay as the model expects."""

from mr2ct.bundle.limits import QaLimits
from mr2ct.io.dicom.read.acquisition import Acquisition
from mr2ct.qa.judge import NO_LIMITS, review_if_doubted
from mr2ct.qa.record import Check


def check_position(mr: Acquisition, limits: QaLimits) -> Check:
    """Judges PatientPosition against the positions that the model is for."""
    if not limits.protocol:
        return review_if_doubted("position", mr.position, None, [NO_LIMITS], "")
    wanted = " or ".join(limits.protocol.positions)
    doubt = None
    if not mr.position:
        doubt = "The MR does not say how the patient lay."
    elif mr.position not in limits.protocol.positions:
        doubt = f"The patient lay {mr.position}, and the model is for {wanted}."
    return review_if_doubted(
        "position", mr.position, wanted, [doubt], f"By the tags, the patient lay {mr.position}, as the model expects."
    )
