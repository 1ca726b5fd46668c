"""The profile of a thorax, an abdomen or a pelvis. It is that of a limb, but for the gas that a trunk holds."""

from dataclasses import replace

from mr2ct.qa.profiles.limb import LIMB

TRUNK = replace(LIMB, name="trunk")
