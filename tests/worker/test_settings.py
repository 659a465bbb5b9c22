import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from sentally.errors import BadSettings
from sentally.settings import Settings, load_settings

CONFIG = Path(__file__).parents[2] / "config"


@pytest.fixture(autouse=True)
def no_settings_in_the_environment(monkeypatch):
    for name in [name for name in os.environ if name.startswith("SENTALLY_")]:
        monkeypatch.delenv(name)


def test_flags_beat_the_environment_which_beats_the_file(tmp_path, monkeypatch):
    file = tmp_path / "sentally.toml"
    file.write_text('\ufeff[kafka]\r\ngroup = "file"\r\ndelivery = "exactly-once"\r\n[http]\r\nport = 1\r\n')
    monkeypatch.setenv("SENTALLY_KAFKA__GROUP", "123")
    monkeypatch.setenv("SENTALLY_HTTP__PORT", "2")
    monkeypatch.setenv("SENTALLY_PORT", "tcp://set-by-kubernetes")
    settings = load_settings(file, {"http.port": 3, "kafka.group": None})
    assert (settings.kafka.delivery, settings.kafka.group, settings.http.port) == ("exactly-once", "123", 3)


@pytest.mark.parametrize("written", ["bad, good", '["bad", "good"]'])
def test_a_list_is_written_with_commas_or_as_json(monkeypatch, written):
    monkeypatch.setenv("SENTALLY_MODEL__LABELS", written)
    monkeypatch.setenv("SENTALLY_KAFKA__BOOTSTRAP_SERVERS", written)
    settings = load_settings()
    assert settings.model.labels == settings.kafka.bootstrap_servers == ("bad", "good")


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("KAFKA__GRUOP", "x", "kafka.gruop: no such setting"),
        ("MODEL__PRESSET", "x", "model.presset: no such setting"),
        ("KAFAK__GROUP", "x", "SENTALLY_KAFAK__GROUP"),
        ("KAFKA__DELIVERY", "twice", "at-least-once"),
        ("KAFKA__BOOTSTRAP_SERVERS", "me:hunter2@host:9092", "host:port"),
        ("KAFKA__SASL_PASSWORD", "hunter2", "has no effect with security_protocol PLAINTEXT"),
        ("TOPICS__PREDICTIONS", "reviews", "a topic of its own"),
        ("FEEDBACK__SOURCE_TOPIC", "review-feedback", "must differ"),
        ("REVIEWS__TEXT", "a..b", "field path"),
        ("FEEDBACK__LABEL_MAP", '{"1": "great"}', "not in model.labels"),
    ],
)
def test_a_bad_setting_is_named_without_its_value(monkeypatch, name, value, cause):
    monkeypatch.setenv(f"SENTALLY_{name}", value)
    with pytest.raises(BadSettings, match=cause) as refusal:
        load_settings()
    assert "hunter2" not in str(refusal.value)


def test_the_annotated_settings_are_all_of_them_at_their_defaults():
    file = CONFIG / "sentally.toml"
    assert load_settings(file) == Settings()
    sections = dict(re.findall(r"^\[(\w+)\]\n(.*?)(?=^\[|\Z)", file.read_text(), re.MULTILINE | re.DOTALL))
    written = {name: set(re.findall(r"^(?:# )?(\w+) = ", body, re.MULTILINE)) for name, body in sections.items()}
    assert written == {name: set(keys) for name, keys in Settings().model_dump().items()}


def test_help_imports_nothing_slow():
    command = [sys.executable, "-X", "importtime", "-m", "sentally", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "teach" in done.stdout
    assert not re.search(r"\| +(numba|numpy|kafka|pydantic)\n", done.stderr)
