"""Tests the Compose and Kubernetes files as their own tools read them. Nothing is started."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml

from sentally.service.worker import DRAIN_SECONDS
from sentally.settings import Serve, Settings
from sentally.web.logins import Logins
from support.programs import DEPLOY, output_of, program

SERVICES = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
DOCKERFILE = (DEPLOY / "Dockerfile").read_text()


def test_compose_accepts_its_file():
    resolved = yaml.safe_load(output_of(*program("docker-compose", "docker compose"), "config"))
    assert resolved["services"].keys() == SERVICES.keys()


def test_compose_publishes_on_loopback_only():
    ports = [port for service in SERVICES.values() for port in service.get("ports", [])]
    assert {port.split(":")[0] for port in ports} == {"127.0.0.1"}


def test_compose_mounts_only_files_that_exist():
    mounted = [volume.split(":")[0] for service in SERVICES.values() for volume in service.get("volumes", [])]
    assert {(DEPLOY / source).exists() for source in mounted if source.startswith(".")} == {True}


def test_composes_server_makes_itself_a_token_once(tmp_path):
    shell, options, script = SERVICES["server"]["entrypoint"]
    file, tokens = tmp_path / SERVICES["server"]["environment"]["SENTALLY_SERVE__TOKENS_FILE"], set()
    environment = {"PATH": f"{Path(sys.executable).parent}:{os.defpath}"}
    for _ in range(2):
        subprocess.run([shell, options, f"{script.strip()} --help"], cwd=tmp_path, env=environment, check=True)
        tokens.add(tomllib.loads(file.read_text())["admin"]["token"])
    (token,) = tokens
    login = Logins(Serve(tokens_file=file)).identify({b"authorization": f"Bearer {token}".encode()}, "127.0.0.1")
    assert (login.role, file.stat().st_mode & 0o777) == ("admin", 0o600)


@pytest.fixture(scope="module")
def objects():
    built = output_of(*program("kustomize build", "kubectl kustomize"), "kubernetes")
    return {
        it["kind"] + " of the server" * ("server" in it["metadata"]["name"]): it for it in yaml.safe_load_all(built)
    }


@pytest.fixture
def pod(objects):
    return objects["StatefulSet"]["spec"]["template"]["spec"]


def test_both_wait_longer_than_the_worker_drains(pod):
    assert pod["terminationGracePeriodSeconds"] >= DRAIN_SECONDS + 10
    assert int(SERVICES["worker"]["stop_grace_period"].removesuffix("s")) >= DRAIN_SECONDS + 10


def test_the_pod_fits_the_image(pod):
    (container,) = pod["containers"]
    mounts = {mount["name"]: mount["mountPath"] for mount in container["volumeMounts"]}
    assert f"SENTALLY_STATE__DIR={mounts['state']}/" in DOCKERFILE
    assert f"USER {pod['securityContext']['runAsUser']}" in DOCKERFILE
    assert container["ports"][0]["containerPort"] == Settings().http.port


def test_the_pod_mounts_valid_settings_and_scales_on_their_reviews_topic(objects, pod):
    config = objects["ConfigMap"]
    assert {"name": "config", "configMap": {"name": config["metadata"]["name"]}} in pod["volumes"]
    settings = Settings.model_validate(tomllib.loads(config["data"]["sentally.toml"]))
    (metric,) = objects["HorizontalPodAutoscaler"]["spec"]["metrics"]
    assert metric["pods"]["metric"]["selector"]["matchLabels"] == {"topic": settings.topics.reviews}


def test_the_server_is_reached_by_its_service_has_its_tokens_and_is_not_taken_for_a_worker(objects):
    serve = Settings.model_validate(tomllib.loads(objects["ConfigMap"]["data"]["sentally.toml"])).serve
    service, template = objects["Service of the server"], objects["StatefulSet of the server"]["spec"]["template"]
    (container,) = template["spec"]["containers"]
    assert (container["args"], container["ports"][0]["containerPort"]) == (["serve"], serve.port)
    assert str(serve.tokens_file.parent) in [mount["mountPath"] for mount in container["volumeMounts"]]
    assert service["metadata"]["name"] in serve.allowed_hosts
    assert service["spec"]["selector"] == template["metadata"]["labels"] != objects["Service"]["spec"]["selector"]
