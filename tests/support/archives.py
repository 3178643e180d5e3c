"""Archives and models in the states that maintenance must cope with."""

import json
import shutil


def with_another_model(model, folder):
    """A copy of the model that has another fingerprint."""
    config = shutil.copytree(model, folder) / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"name": "another"}))
    return folder


def to_first_schema(connection):
    connection.execute("DROP TABLE cells")
    connection.execute("UPDATE alembic_version SET version_num = '0001'")
