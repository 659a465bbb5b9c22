"""Runs a worker whose index of reviews makes no progress while a file exists, as if the topic were huge."""

import sys
import time
from pathlib import Path


def worker_with_held_index(hold):
    """Returns a command for `Deployment.worker`."""
    return sys.executable, "-P", __file__, str(hold)


if __name__ == "__main__":
    from sentally.cli import main
    from sentally.service.learner.indexer import Indexer

    hold, advance = Path(sys.argv.pop(1)), Indexer.advance

    def advance_unless_held(self, seconds):
        if not hold.exists():
            return advance(self, seconds)
        time.sleep(0.05)
        return 1_000_000

    Indexer.advance = advance_unless_held
    main()
