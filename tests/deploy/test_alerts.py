import re
from pathlib import Path

import yaml

from support.programs import ROOT, output_of, program, rules

CASES = Path(__file__).with_name("alert_cases.yaml")
ALERTS = [rule["alert"] for rule in rules() if "alert" in rule]


def test_prometheus_accepts_its_configuration():
    output_of(*program("promtool"), "check", "config", "prometheus/prometheus.yml")


def test_alerts_fire_when_they_should_and_only_then():
    output_of(*program("promtool"), "test", "rules", CASES, CASES.with_name("alert_cases_slow.yaml"))


def test_every_alert_has_a_case_that_fires_and_one_that_does_not():
    tests = [test for file in CASES.parent.glob("alert_cases*") for test in yaml.safe_load(file.read_text())["tests"]]
    covered = {(check["alertname"], "exp_alerts" in check) for test in tests for check in test["alert_rule_test"]}
    assert covered == {(alert, fires) for alert in ALERTS for fires in (True, False)}


def test_the_manual_says_what_to_do_about_every_alert():
    assert re.findall(r"^### (\w+)$", (ROOT / "docs" / "alerts.md").read_text(), re.MULTILINE) == ALERTS
