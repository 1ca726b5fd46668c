"""Every site profile, by its name."""

from mr2ct.bundle.limits import ProfileName, QaLimits
from mr2ct.qa.profiles.head.profile import HEAD
from mr2ct.qa.profiles.limb import LIMB
from mr2ct.qa.profiles.profile import Profile
from mr2ct.qa.profiles.trunk import TRUNK

PROFILES: dict[ProfileName, Profile] = {profile.name: profile for profile in (HEAD, LIMB, TRUNK)}


def with_profile(limits: QaLimits) -> QaLimits:
    """A model's limits, completed by its profile's. A bundle that names no profile is a head if it has an atlas."""
    name = limits.profile or ("head" if limits.head else "trunk")
    return limits.model_copy(update={"profile": name, "measures": PROFILES[name].defaults | limits.measures})
