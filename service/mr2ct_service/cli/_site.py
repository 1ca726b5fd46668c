"""What the commands that work on a service's data folder share."""

import argparse
import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mr2ct_service.settings import ServiceSettings


def data_dir_option() -> argparse.ArgumentParser:
    """A parent parser with `--data-dir`."""
    parent = argparse.ArgumentParser(add_help=False)
    parent.add_argument("--data-dir", metavar="D", help="where jobs are kept (default: MR2CT_DATA_DIR or ./mr2ct-data)")
    return parent


def site_settings(arguments: argparse.Namespace) -> "ServiceSettings":
    """The settings, with the options put into the environment first, so that the workers inherit them."""
    from mr2ct_service.settings import ServiceSettings

    for name in ("data_dir", "device"):
        if value := getattr(arguments, name, None):
            os.environ[f"MR2CT_{name.upper()}"] = value
    return ServiceSettings()
