"""The validator of docs/recording.schema.json."""
import json

import jsonschema

from harness import SOURCE

SCHEMA = jsonschema.Draft202012Validator(
    json.loads((SOURCE / "docs" / "recording.schema.json").read_text()))
