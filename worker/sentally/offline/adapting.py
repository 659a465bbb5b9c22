"""Adapts a model to a file's reviews before they are scored."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing

from sentally.offline.files.rows import Block
from sentally.offline.files.spool import Spool
from sentally_model import Model


def after_adapting(model: Model, blocks: Iterable[Block]) -> Iterator[Block]:
    """Adapts the model to a random sample of all the blocks, and then yields them in their order.

    They wait in a temporary file, since a pipe can be read only once.
    """
    with tempfile.TemporaryFile() as waiting, closing(Spool[tuple[str]](seed=0)) as shuffled:
        for block in blocks:
            pickle.dump(block, waiting)
            shuffled.add(list(zip(block.texts, strict=True)))
        model.adapt_batches(([text for (text,) in chunk], None) for chunk in shuffled.chunks())
        waiting.seek(0)
        while waiting.peek(1):
            yield pickle.load(waiting)
