"""A Junior with the shipped plugins, which are pointed at the fake GitHub and the fake Sentry."""

import hashlib
import hmac
import json
import shutil
import uuid
from pathlib import Path

import junior_cli
from junior.testing.model import Call

SHIPPED = Path(junior_cli.__file__).parent / "starter/app/plugins"


def install_shipped(deployment, github, sentry):
    """The addresses are set here, since the manifests' own are the real ones."""
    shutil.copytree(SHIPPED, deployment.folder / "app/plugins", dirs_exist_ok=True)
    deployment.settings |= github.settings | sentry.settings


def install(deployment, name, **manifest):
    deployment.write(f"app/plugins/{name}/plugin.yaml", json.dumps({"name": name, "description": name} | manifest))


def http(plugin, url, **arguments):
    return Call("httpRequest", {"plugin": plugin, "url": url} | arguments)


def body(result):
    return json.loads(result.partition("\n\n")[2])


def report_error(client, secret, issue):
    """Send the webhook that Sentry sends for a new issue."""
    actor = {"type": "application", "id": "sentry", "name": "Sentry"}
    payload = json.dumps({"action": "created", "actor": actor, "data": {"issue": issue}}).encode()
    headers = {
        "Content-Type": "application/json",
        "Request-ID": uuid.uuid4().hex,
        "Sentry-Hook-Resource": "issue",
        "Sentry-Hook-Signature": hmac.new(secret.encode(), payload, hashlib.sha256).hexdigest(),
    }
    assert client.http.post("/api/webhooks/sentry", content=payload, headers=headers).json()["eventId"]
