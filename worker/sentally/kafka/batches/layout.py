"""Kafka's record batch, version 2, and the tables that we read it into.

https://kafka.apache.org/documentation/#recordbatch
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Table = NDArray[Any]

FORMAT_VERSION = 2

# Where the fields of a batch's header are
BASE_OFFSET, LENGTH, LEADER_EPOCH, MAGIC, CHECKSUM, ATTRIBUTES, LAST_OFFSET_DELTA = 0, 8, 12, 16, 17, 21, 23
FIRST_TIMESTAMP, MAX_TIMESTAMP, PRODUCER_ID, RECORD_COUNT, HEADER_BYTES = 27, 35, 43, 57, 61

# The bits of its attributes
CODEC, LOG_APPEND_TIME, TRANSACTIONAL, CONTROL = 0x07, 0x08, 0x10, 0x20

# Why a batch cannot be read
SOUND, CORRUPT, OVERSIZED = 0, 1, 2

MIN_RECORD_BYTES = 7
MAX_BATCH_RECORDS = 500_000
MAX_BATCH_BYTES = 32 << 20  # decompressed
MAX_RECORD_BYTES = 4 << 20
NULL = -1


def _columns(names: str) -> np.dtype[Any]:
    return np.dtype([(name, np.int64) for name in names.split()])


# `start` and `end` enclose the records. Offsets from `first_wanted` up to `next_offset` are yet to be read.
BATCH = _columns(
    "start end partition base_offset first_wanted next_offset leader_epoch magic checksum attributes"
    " first_timestamp max_timestamp producer_id records fault"
)
# A null key or value has the size NULL. A row with a fault stands for its whole batch, up to `next_offset`.
RECORD = _columns("partition offset next_offset timestamp key_start key_size value_start value_size fault")
