"""Makes reviews with times and products, and plants complaints among them."""

import random

from sentally import clock
from sentally.offline.insights.periods import DAY

END = clock.parse_time("2026-03-01")
CRACKED_LID = (
    "The lid cracked after two days.",
    "Lid cracked the first time I washed it, very disappointed",
    "Nice colour but the lid is cracked",
    "Arrived with a cracked lid.",
    "My lid cracked within a week. Returning it.",
)
_THINGS = ("zip", "strap", "handle", "cable", "battery", "screen", "delivery", "price")
PRAISE = [f"The {thing} is {word}" for thing in _THINGS for word in ("great", "excellent", "perfect", "lovely")]
BLAME = [f"The {thing} is {word}" for thing in _THINGS for word in ("awful", "terrible", "useless")]


def steady(count, praise=PRAISE, blame=BLAME, seed=0, products=20, negative=0.15, days=56, end=END):
    """Returns reviews of which nothing depends on the time or the product."""
    rng = random.Random(seed)
    return [
        {
            "id": f"r{seed}-{number}",
            "text": rng.choice(blame if rng.random() < negative else praise),
            "product_id": f"p{rng.randrange(products)}",
            "created_at": end - rng.randrange(days * DAY),
        }
        for number in range(count)
    ]


def planted(texts=CRACKED_LID, count=30, product="p7", end=END):
    """Returns complaints about one product, from the last five days."""
    return [
        {
            "id": f"x{at}",
            "text": texts[at % len(texts)],
            "product_id": product,
            "created_at": end - at * 5 * DAY // count,
        }
        for at in range(count)
    ]
