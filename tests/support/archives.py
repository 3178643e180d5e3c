"""Archives and models in the states that maintenance must cope with."""

import json
import secrets
import shutil


def with_another_model(model, folder):
    """A copy of the model that has another fingerprint."""
    config = shutil.copytree(model, folder) / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"name": "another"}))
    return folder


def to_first_schema(connection):
    connection.execute("DROP TABLE cells")
    connection.execute("UPDATE alembic_version SET version_num = '0001'")


def outdate_plans(client):
    """The next `find` or `changes` then cuts its ground anew, as it does after any write."""
    source = next(client.sources())
    client.update(source.id, namespace=source.namespace, metadata={"written": secrets.token_hex()})
