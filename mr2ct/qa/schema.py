"""The JSON Schema of `qa.json`. To publish a change: `python -m mr2ct.qa.schema > openapi/qa.schema.json`."""

import json

from mr2ct.qa.record import QaRecord


def schema_text() -> str:
    """The schema as it is published."""
    schema = QaRecord.model_json_schema(mode="serialization")
    return json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}, indent=2)


if __name__ == "__main__":
    print(schema_text())
