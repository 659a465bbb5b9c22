"""Checks the table of metrics that ends docs/metrics.md. Run this file with Python to regenerate it."""

from pathlib import Path

from prometheus_client.metrics import MetricWrapperBase

from sentally import metrics

MANUAL = Path(__file__).parents[2] / "docs" / "metrics.md"
HEAD = "| Metric | Type | Labels | Meaning |\n|---|---|---|---|\n"


def row(metric):
    (family,) = metric.collect()
    name = f"{family.name}_total" if family.type == "counter" else family.name
    labels = ", ".join(f"`{label}`" for label in getattr(metric, "_labelnames", ()))
    return f"| `{name}` | {family.type} | {labels} | {family.documentation} |\n"


def table():
    declared = (it for it in vars(metrics).values() if isinstance(it, MetricWrapperBase | metrics.BatchHistogram))
    return "".join(map(row, declared))


def test_the_table_agrees_with_the_declarations():
    assert MANUAL.read_text().partition(HEAD)[2] == table(), f"run: python {__file__}"


if __name__ == "__main__":
    MANUAL.write_text(MANUAL.read_text().partition(HEAD)[0] + HEAD + table())
