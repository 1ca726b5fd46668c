"""`python -m tests.service.openapi` writes openapi/openapi.yaml from the code."""

from pathlib import Path

import yaml

from mr2ct_service.app import create_app

OPENAPI_FILE = Path(__file__).parents[2] / "openapi" / "openapi.yaml"


def generated():
    return yaml.safe_dump(create_app(None).openapi(), sort_keys=False, allow_unicode=True, width=120)


if __name__ == "__main__":
    OPENAPI_FILE.write_text(generated(), "utf-8")
