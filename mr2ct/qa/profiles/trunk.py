"""The profile of a thorax, an abdomen or a pelvis. It is that of a limb, but for the larger masses under its skin."""

from dataclasses import replace

from mr2ct.qa.profiles.limb import LIMB
from mr2ct.qa.profiles.profile import reasoned

_ON_SKIN = reasoned("A navel, a scar or a stoma is smaller", review_above=20)

TRUNK = replace(LIMB, name="trunk", presets=LIMB.presets | {"object_on_skin_ml": _ON_SKIN})
