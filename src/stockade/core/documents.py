"""Result records as JSON."""

import json
from typing import Any


def to_json(record: Any) -> str:
    """Dataclasses become objects. A number that JSON lacks, such as infinity, is an error."""
    return json.dumps(record, default=vars, allow_nan=False) + "\n"
