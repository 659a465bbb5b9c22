"""Tests the Compose and Kubernetes files as their own tools read them. Nothing is started."""

import tomllib

import pytest
import yaml

from sentally.service.worker import DRAIN_SECONDS
from sentally.settings import Settings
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


@pytest.fixture(scope="module")
def objects():
    built = output_of(*program("kustomize build", "kubectl kustomize"), "kubernetes")
    return {it["kind"]: it for it in yaml.safe_load_all(built)}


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
