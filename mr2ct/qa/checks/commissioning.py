"""Check `commissioning`: whether the site has signed for this model, run in this way, on an MR like this one."""

from collections.abc import Iterable
from typing import get_args

from mr2ct.qa.provenance import BeamType, Provenance
from mr2ct.qa.record import Check
from mr2ct.qa.site_record import Commissioned, SiteRecord, same_name

_HOW_TO = "`mr2ct cohort`, then `mr2ct sign FOLDER --by NAME`"


def check_commissioning(conversion: Provenance, graph_sha256: str, site: SiteRecord) -> Check:
    """Passes if an entry covers the conversion, and otherwise names what differs from the nearest entry.

    `graph_sha256` is the hash by which the entries of release 0.1.0 know the model.
    """
    if not (conversion.scanner and conversion.protocol):
        return not_commissioned("The MR does not name its scanner and protocol, so no commissioning can cover it.")
    complete = [entry for entry in site.commissioned if entry.is_complete]
    if covering := [entry for entry in complete if not entry.differences(conversion)]:
        return _commissioned(covering)
    as_released = conversion.model_copy(update={"model_sha256": graph_sha256})
    incomplete = [entry for entry in site.commissioned if not entry.is_complete]
    if any(not entry.differences(each) for entry in incomplete for each in (conversion, as_released)):
        return not_commissioned(
            "The site's entry for this model, scanner and protocol lacks the tiling, beam types or acquisition "
            f"parameters, so it cannot show that it fits this CT. Renew it with {_HOW_TO}."
        )
    if of_this_scanner := [entry for entry in complete if same_name(entry.scanner, conversion.scanner)]:
        differences = min((entry.differences(conversion) for entry in reversed(of_this_scanner)), key=len)
        return not_commissioned(
            f"This differs from what the site commissioned: {'; '.join(differences)}. "
            f"If the change is meant, commission it with {_HOW_TO}.",
            value="differs",
        )
    return not_commissioned(
        f"This site has no commissioning record for this model in {conversion.precision} with scanner "
        f'"{conversion.scanner}" and protocol "{conversion.protocol}". Make one with {_HOW_TO}.'
    )


def not_commissioned(message: str, value: str = "no record") -> Check:
    """The check, asking for review with this message."""
    return Check(name="commissioning", level="review", value=value, limit="on record", message=message)


def commissioned_beam_types(checks: Iterable[Check]) -> list[BeamType]:
    """The beam types that the site has signed for, by a conversion's checks. Empty if it is not commissioned."""
    signed = [str(check.value) for check in checks if check.name == "commissioning" and check.level == "pass"]
    return [beam for beam in get_args(BeamType) if any(beam in value for value in signed)]


def _commissioned(entries: list[Commissioned]) -> Check:
    beams = [beam for beam in get_args(BeamType) if any(beam in entry.beam_types for entry in entries)]
    named, newest = " and ".join(beams), entries[-1]
    plans = f"{named} plans only" if len(beams) == 1 else f"{named} plans"
    details = ("on", newest.on), ("by", newest.by), ("after validation with", newest.validated_with)
    signed = " ".join(f"{words} {value}" for words, value in details if value)
    message = f"The site commissioned this model, scanner and protocol for {plans}."
    if signed:
        message += f" Signed {signed}."
    return Check(
        name="commissioning", level="pass", value=f"on record for {named}s", limit="on record", message=message
    )
