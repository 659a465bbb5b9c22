"""Runs a Kafka cluster of three nodes on loopback. Each is a broker, and a voter among the controllers."""

import base64
import os
import signal
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from kafka.errors import KafkaError

from sentally.broker import HOST, LocalBroker, free_port
from sentally.kafka.admin import open_cluster
from sentally.kafka.clients import open_admin
from sentally.settings import Kafka
from support.broker import TEST_PROPERTIES
from support.worker import eventually

NODES = (1, 2, 3)
REPLICATED = {  # as Kafka's defaults have it. Other topics get one replica by default.
    "offsets.topic.replication.factor": 3,
    "transaction.state.log.replication.factor": 3,
    "transaction.state.log.min.isr": 2,
}


class LocalCluster:
    def __init__(self, folder):
        cluster_id, ports = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("="), set()
        while len(ports) < 2 * len(NODES):
            ports.add(free_port())
        controllers, self.nodes = {node: f"{HOST}:{ports.pop()}" for node in NODES}, {}
        for node, port in zip(NODES, ports, strict=True):
            properties = {
                "node.id": node,
                "listeners": f"PLAINTEXT://{HOST}:{port},CONTROLLER://{controllers[node]}",
                "controller.quorum.voters": ",".join(f"{voter}@{at}" for voter, at in controllers.items()),
                "broker.session.timeout.ms": 6000,  # three nodes and the workers share the machine
            }
            properties = TEST_PROPERTIES | REPLICATED | properties
            self.nodes[node] = LocalBroker(folder / str(node), port, properties, cluster_id=cluster_id)
        self.address = ",".join(broker.address for broker in self.nodes.values())
        self.kafka = Kafka(bootstrap_servers=self.address, connect_timeout_seconds=30)

    def start(self):
        """Starts the nodes that do not run, together as none is up without a majority, and waits for their replicas."""
        with ThreadPoolExecutor() as threads:
            list(threads.map(LocalBroker.start, [broker for broker in self.nodes.values() if not broker.pid]))
        eventually(self._is_in_sync, what="every replica is in sync")

    def kill(self):
        for broker in self.nodes.values():
            broker.kill()

    def leader(self, topic):
        """Returns the node that leads a topic's first partition."""
        (described,) = eventually(lambda: self._describe([topic]))
        return self.nodes[next(it["leader_id"] for it in described["partitions"] if it["partition_index"] == 0)]

    def coordinator(self):
        """Returns the node that coordinates every group."""
        return self.leader("__consumer_offsets")

    def standby(self):
        """Returns a node that is not the active controller, whose silence would hold up the other brokers too."""
        with open_admin(self.kafka) as admin:
            active = admin.describe_metadata_quorum()["topics"][0]["partitions"][0]["leader_id"]
        return next(broker for node, broker in self.nodes.items() if node != active)

    @contextmanager
    def frozen(self, broker):
        os.kill(broker.pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(broker.pid, signal.SIGCONT)

    def _is_in_sync(self):
        with open_cluster(self.kafka) as cluster:
            cluster.committed_offsets("any")  # waits until groups have a coordinator
            if cluster.count_brokers() < len(NODES):
                return False
        partitions = [partition for topic in self._describe() for partition in topic["partitions"]]
        return partitions and all(
            it["leader_id"] >= 0 and len(it["isr_nodes"]) == len(it["replica_nodes"]) for it in partitions
        )

    def _describe(self, topics=None):
        with open_admin(self.kafka) as admin, suppress(KafkaError):
            return admin.describe_topics(topics)
        return []


@contextmanager
def local_cluster(folder):
    cluster = LocalCluster(folder)
    try:
        cluster.start()
        yield cluster
    finally:
        cluster.kill()
