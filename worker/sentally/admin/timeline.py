"""Counts things by name over time, in few enough steps for a chart."""

from dataclasses import dataclass, field

MINUTE, HOUR, DAY = 60_000, 3_600_000, 86_400_000
STEPS = (MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 6 * HOUR, DAY)
MIN_STEPS, MAX_STEPS = 12, 45


@dataclass
class Timeline:
    """Has `steps` counts for each name, from `start` on. Times are in milliseconds since 1970.

    >>> timeline = Timeline.spanning(0, 20 * HOUR)
    >>> timeline.add(90 * MINUTE, "positive", 3)
    >>> timeline.step == HOUR, timeline.counts["positive"][:3]
    (True, [0, 3, 0])
    """

    start: int = 0
    step: int = MINUTE
    steps: int = 0
    counts: dict[str, list[int]] = field(default_factory=dict)

    @classmethod
    def spanning(cls, first: int, last: int) -> "Timeline":
        """Returns an empty timeline that ends with `last`, and goes back to `first` or for MAX_STEPS days."""
        step = next((step for step in STEPS if last // step - first // step < MAX_STEPS), DAY)
        steps = min(max(last // step - first // step + 1, MIN_STEPS), MAX_STEPS)
        return cls((last // step + 1 - steps) * step, step, steps)

    def add(self, time: int, name: str, count: int = 1) -> None:
        """Does nothing for a time outside the timeline."""
        if 0 <= (index := (time - self.start) // self.step) < self.steps:
            if name not in self.counts:
                self.counts[name] = [0] * self.steps
            self.counts[name][index] += count
