"""Fisher's exact test of whether a complaint is commoner among recent reviews, for many complaints at once."""

import numpy as np

from sentally_model.compiled import Array


class FisherTest:
    """Of `reviews` reviews, `recent` are recent and `having` have the complaint. `count` are and do both."""

    def __init__(self, most_reviews: int) -> None:
        self._log_factorials = np.append(0, np.log(np.arange(1, most_reviews + 1)).cumsum())

    def log_p(self, count: Array, having: Array, recent: Array, reviews: Array) -> Array:
        """Returns the log of the chance of such a count or more, if recent reviews are like the others.

        The tail is bounded by a geometric series, which is never too low, and close where the chance is small.

        >>> round(float(np.exp(FisherTest(100).log_p(*np.array([8, 10, 20, 100])))), 7)
        2.38e-05
        """
        others = reviews - recent - (having - count)
        first = self._choose(recent, count) + self._choose(reviews - recent, having - count)
        ratio = (having - count) / (count + 1) * (recent - count) / (others + 1)
        bound = first - self._choose(reviews, having) - np.log1p(-np.minimum(ratio, 1 - 1e-9))
        return np.where(ratio < 1, np.minimum(bound, 0), 0)

    def least_log_p(self, having: Array, recent: Array, reviews: Array) -> Array:
        """Returns what `log_p` would be if as many of the complaints as possible were recent."""
        return self.log_p(np.minimum(having, recent), having, recent, reviews)

    def _choose(self, among: Array, chosen: Array) -> Array:
        return self._log_factorials[among] - self._log_factorials[chosen] - self._log_factorials[among - chosen]  # type: ignore[no-any-return]
