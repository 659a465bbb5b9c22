"""Runs Apache Kafka on loopback from Python packages, for the demo, the tests and the benchmarks."""

from sentally.broker.local import HOST, BrokerFailed, LocalBroker, free_port
from sentally.broker.process import ManagedProcess

__all__ = ["HOST", "BrokerFailed", "LocalBroker", "ManagedProcess", "free_port"]
