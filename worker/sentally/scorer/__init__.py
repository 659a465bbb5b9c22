"""From reviews to predictions, audit messages and dead letters."""

from sentally.scorer.loop import Scorer
from sentally.scorer.rescore import rescore

__all__ = ["Scorer", "rescore"]
