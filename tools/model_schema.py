"""Writes the JSON schema of `model.json`: `python tools/model_schema.py`. A test keeps it current."""

import json
from pathlib import Path

from deltarad.modelling.model import MODEL_FORMAT, Model

PATH = Path(__file__).parents[1] / "docs" / "model.schema.json"


def schema():
    head = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"deltarad model, format {MODEL_FORMAT}",
    }
    return head | Model.model_json_schema() | head


if __name__ == "__main__":
    PATH.write_text(json.dumps(schema(), indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
