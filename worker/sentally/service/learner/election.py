"""Elects the learner: the consumer group gives every feedback partition to one member."""

from collections.abc import Iterable
from typing import Any

from kafka.coordinator.assignors.abstract import AbstractPartitionAssignor
from kafka.protocol.consumer.metadata import ConsumerProtocolAssignment, ConsumerProtocolSubscription

_NEVER = -1


class SingleOwnerAssignor(AbstractPartitionAssignor):
    """Assigns all partitions to one member. It prefers the last learner, whose index of reviews is warm.

    Each member tells the group the last generation in which it was.
    """

    def __init__(self) -> None:
        self._last_owned_generation = _NEVER

    @property
    def name(self) -> str:
        return "sentally-sole-owner"

    def metadata(self, topics: Iterable[str]) -> ConsumerProtocolSubscription:
        return ConsumerProtocolSubscription(0, list(topics), self._last_owned_generation.to_bytes(4, signed=True))

    def assign(self, cluster: Any, members: Any) -> dict[str, ConsumerProtocolAssignment]:
        chosen = max(members, key=lambda it: (int.from_bytes(it.metadata.user_data, signed=True), it.member_id))
        everything = [(topic, sorted(cluster.partitions_for_topic(topic) or ())) for topic in chosen.metadata.topics]
        return {it.member_id: ConsumerProtocolAssignment(0, everything if it is chosen else [], b"") for it in members}

    def on_assignment(self, assignment: ConsumerProtocolAssignment, generation: int) -> None:
        if assignment.partitions():
            self._last_owned_generation = generation
