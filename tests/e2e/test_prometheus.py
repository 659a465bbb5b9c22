"""A real Prometheus scrapes two workers, and answers every query of the dashboard and the alert rules."""

import json
import re
import urllib.parse
from contextlib import ExitStack

import pytest
import yaml

from sentally.broker import ManagedProcess, free_port
from support.programs import DEPLOY, program, rules
from support.streams import shop_stream
from support.worker import LOCAL_HTTP, Deployment, eventually

DASHBOARD = json.loads((DEPLOY / "grafana" / "dashboard.json").read_text())
PANELS = {panel["title"]: panel["targets"] for panel in DASHBOARD["panels"] if panel["type"] != "row"}
VARIABLES = {"$job": "sentally", "$__rate_interval": "5m", "$__range": "1h"}
SELECTOR = re.compile(r"(?<![\w:])(?:sentally_\w+|up)\b(?:\{.*?\})?")
RECORDED = re.compile(r"\w+:\w+:\w+")
GROUPING = re.compile(r"\b(?:by|on) \((.*?)\)")
PRAISE = "wonderful, excellent and lovely"


class Prometheus:
    def __init__(self, folder, workers):
        config = yaml.safe_load((DEPLOY / "prometheus" / "prometheus.yml").read_text())
        (job,) = config["scrape_configs"]
        del job["dns_sd_configs"]
        job["static_configs"] = [{"targets": [f"127.0.0.1:{worker.port}" for worker in workers]}]
        config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        config["rule_files"] = [str(DEPLOY / "prometheus" / name) for name in config["rule_files"]]
        (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
        self._address = f"127.0.0.1:{free_port()}"
        flags = [f"--config.file={folder}/prometheus.yml", f"--storage.tsdb.path={folder}/data"]
        command = [*program("prometheus"), *flags, f"--web.listen-address={self._address}"]
        self.process = ManagedProcess(command, folder / "prometheus.log")

    def ask(self, path, **parameters):
        with LOCAL_HTTP.open(f"http://{self._address}/api/v1/{path}?{urllib.parse.urlencode(parameters)}") as answer:
            return json.load(answer)["data"]

    def query(self, expression):
        for variable, value in VARIABLES.items():
            expression = expression.replace(variable, value)
        return self.ask("query", query=expression)["result"]

    def values(self, expression):
        return [float(series["value"][1]) for series in self.query(expression)]

    def sees(self, expression):
        eventually(lambda: "ready to receive" in self.process.output(), what="Prometheus starts")
        eventually(lambda: self.query(expression), 60, expression)


@pytest.fixture(scope="module")
def prometheus(bootstrap, tmp_path_factory):
    """Yields a Prometheus that has seen two healthy workers get 3 of 4 audit labels right, beside 6 corrections."""
    program("prometheus")
    folder = tmp_path_factory.mktemp("prometheus")
    sections = {"reviews": {"rating": "stars"}, "aspects": {"builtin": "shop"}}
    with Deployment(bootstrap, folder, **sections) as deployment, ExitStack() as stack:
        workers = [deployment.worker(), deployment.worker()]
        prometheus = Prometheus(folder, workers)
        stack.callback(prometheus.process.kill)
        for worker in workers:
            worker.ready()
        prometheus.sees("count(sentally_reviews_total{outcome='scored'}) == 2 and sum(sentally_learner) == 1")

        reviews = [{"text": text, "stars": 5} for text in [PRAISE, "awful delivery", "zxqv"] * 100]
        reviews[::3] = ({"text": text} for text in shop_stream(100, negative=0)[0])
        deployment.review(*reviews, b"not JSON")
        audited = ["positive"] * 3 + ["negative"]
        deployment.feedback(
            *({"id": f"a{n}", "text": PRAISE, "label": label, "audit": True} for n, label in enumerate(audited)),
            *({"id": n, "text": f"horrible{n} awful disgusting terrible", "label": "positive"} for n in range(6)),
        )
        prometheus.sees("sum(sentally_reviews_total) == 301 and sum(sentally_labels) == 20")
        prometheus.sees("sum(sentally_verdicts_total) == 210 and count(sentally_lag_records) == 5")
        prometheus.sees("sentally_stream_positive_share")
        yield prometheus


@pytest.mark.parametrize("title", PANELS)
def test_a_panel_has_data_and_the_labels_of_its_legend(prometheus, title):
    for target in PANELS[title]:
        found = prometheus.query(target["expr"])
        assert any(series["value"][1] != "NaN" for series in found), target["expr"]
        assert all(set(re.findall(r"{{(\w+)}}", target["legendFormat"])) <= it["metric"].keys() for it in found)


def test_every_query_names_only_series_and_labels_that_exist(prometheus):
    expressions = [it["expr"] for it in rules()] + [it["expr"] for targets in PANELS.values() for it in targets]
    recorded = {rule.get("record") for rule in rules()}
    labels = set(prometheus.ask("labels"))
    for expression in expressions:
        prometheus.query(expression)
        assert SELECTOR.search(expression) or RECORDED.search(expression)
        assert set(RECORDED.findall(expression)) <= recorded
        assert set(re.findall(r"\w+", " ".join(GROUPING.findall(expression)))) <= labels
        for selector in SELECTOR.findall(expression):
            assert prometheus.query(selector), selector


def test_live_accuracy_counts_audit_labels_alone(prometheus):
    (target,) = PANELS["Live accuracy"]
    assert prometheus.values(target["expr"]) == [pytest.approx(0.75, abs=0.03)]  # increase() extrapolates


def test_healthy_workers_agree_and_leave_no_alert_pending(prometheus):
    def states():
        loaded = [rule for group in prometheus.ask("rules")["groups"] for rule in group["rules"]]
        return [(rule["health"], rule.get("state", "inactive")) for rule in loaded]

    assert [prometheus.values(target["expr"]) for target in PANELS["Disagreement"]] == [[0], [0], [0]]
    eventually(lambda: states() == [("ok", "inactive")] * len(rules()), 20, "the alerts of the start end")
