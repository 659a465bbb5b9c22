"""Tests the webhooks of a real Label Studio, which `.ci/run --long` installs."""

import json
import os
import urllib.request

import pytest

from sentally.broker import ManagedProcess, free_port
from support.label_commands import live_labels
from support.programs import program
from support.server import serving, token_of, write_tokens
from support.worker import LOCAL_HTTP, Deployment, eventually

pytestmark = [pytest.mark.long, pytest.mark.timeout(900)]
TOKEN = "0123456789abcdef" * 2
OFFLINE = {"COLLECT_ANALYTICS": "false", "LATEST_VERSION_CHECK": "false", "SENTRY_DSN": "", "FRONTEND_SENTRY_DSN": ""}
AS_DOCUMENTED = {"SSRF_PROTECTION_ENABLED": "false", "WEBHOOK_TIMEOUT": "10"}
FORM = """<View><Text name="text" value="$text"/><Choices name="sentiment" toName="text">
<Choice value="Negative"/><Choice value="Positive"/></Choices></View>"""


@pytest.fixture
def studio(tmp_path, monkeypatch):
    """Yields a function that calls the API of a Label Studio of the test's own."""
    for name, value in (OFFLINE | AS_DOCUMENTED | {"LABEL_STUDIO_BASE_DATA_DIR": str(tmp_path / "studio")}).items():
        monkeypatch.setenv(name, value)
    port = free_port()
    place = f"start --no-browser --internal-host 127.0.0.1 --port {port}"
    login = f"--username labeler@example.com --password {TOKEN} --user-token {TOKEN} --enable-legacy-api-token"
    process = ManagedProcess([*program("label-studio"), *f"{place} {login}".split()], tmp_path / "log", os.environ)

    def call(method, path, body=None):
        headers = {"Authorization": f"Token {TOKEN}", "Content-Type": "application/json"}
        content = body and json.dumps(body).encode()
        request = urllib.request.Request(f"http://127.0.0.1:{port}/api/{path}", content, headers, method=method)
        with LOCAL_HTTP.open(request) as response:
            return json.loads(response.read() or "null")

    def answers():
        assert process.running, process.output()
        try:
            return call("GET", "projects/")
        except OSError:
            return None

    try:
        eventually(answers, 600)
        yield call
    finally:
        process.kill()
        print(process.output()[-3000:])


def choosing(label):
    return {"result": [{"from_name": "sentiment", "to_name": "text", "type": "choices", "value": {"choices": [label]}}]}


def test_its_annotations_are_labels_as_they_are_created_updated_skipped_and_deleted(studio, bootstrap, tmp_path):
    with Deployment(bootstrap, tmp_path, serve={"tokens_file": write_tokens(tmp_path, studio="label")}) as system:
        system.worker().ready()
        with serving(system) as server:
            server.ready().ok("/v1/feedback", {"text": "ready", "label": None}, "studio")
            project = studio("POST", "projects/", {"title": "Reviews", "label_config": FORM})["id"]
            hook = {"url": f"{server.url}/v1/feedback", "headers": {"Authorization": f"Bearer {token_of('studio')}"}}
            studio("POST", "webhooks/", hook | {"project": project, "send_payload": True, "send_for_all_actions": True})
            tasks = [{"id": f"r{n}", "text": f"Größe {n} passt", "audit": True} for n in range(3)]
            first, second, third = (studio("POST", "tasks/", {"project": project, "data": it})["id"] for it in tasks)

            def labels_become(**expected):
                wanted = {(review, "studio/1"): label for review, label in expected.items()}
                eventually(lambda: live_labels(system) == wanted, what=f"the labels are {expected}")

            studio("POST", f"tasks/{third}/annotations/", {"result": [], "was_cancelled": True})
            one = studio("POST", f"tasks/{first}/annotations/", choosing("Negative"))["id"]
            two = studio("POST", f"tasks/{second}/annotations/", choosing("Negative"))["id"]
            labels_become(r0="negative", r1="negative")
            studio("PATCH", f"annotations/{one}/", choosing("Positive"))
            labels_become(r0="positive", r1="negative")
            studio("DELETE", f"annotations/{one}/")
            labels_become(r1="negative")
            studio("PATCH", f"annotations/{two}/", {"was_cancelled": True})
            labels_become()

            sent = system.read(system.topics.feedback)
            assert [it.get("audit") for it in sent if it["label"]] == [True] * 3
            assert system.records(system.topics.dead_letters) == []
