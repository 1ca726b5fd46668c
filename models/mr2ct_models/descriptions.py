"""What recipes and import descriptions share: reading the TOML file, and the QA profile that each must have."""

import tomllib
from pathlib import Path
from typing import Any

from mr2ct.core.errors import UsageError

MAX_TOML_BYTES = 2**20

Table = dict[str, Any]

# Only a site that is one of these words and nothing more leaves no doubt about its profile.
_PLAIN_SITES = {
    "head": ("brain", "head"),
    "limb": ("limb", "limbs", "arm", "leg", "thigh", "knee"),
    "trunk": ("trunk", "pelvis", "prostate", "abdomen", "liver", "thorax"),
}


def read_toml(path: Path, what: str) -> Table:
    """Reads a TOML file that a user typed. `what` names it in messages."""
    if not path.is_file():
        raise UsageError(f"The {what} {path} is not a file.")
    if path.stat().st_size > MAX_TOML_BYTES:
        raise UsageError(f"The {what} {path.name} is past the limit of {MAX_TOML_BYTES // 2**20} MiB.")
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"The {what} {path.name} cannot be read as UTF-8 TOML: {error}") from None


def require_profile(model: Table, key: str) -> Table:
    """A model's table with `qa.profile`: stated, or given by a plain site. Otherwise it raises, asking for `key`."""
    site, qa = model.get("site"), model.get("qa", {})
    if not (isinstance(site, str) and isinstance(qa, dict)) or qa.get("profile"):
        return model
    for profile, sites in _PLAIN_SITES.items():
        if site.strip().casefold() in sites:
            return model | {"qa": qa | {"profile": profile}}
    raise UsageError(f'Say which checks suit the site {site!r}: add {key} = "head", "limb" or "trunk".')
