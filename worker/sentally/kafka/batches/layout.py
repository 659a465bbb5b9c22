"""Describes Kafka's record batch, version 2, and the table that its headers are read into.

https://kafka.apache.org/documentation/#recordbatch
"""

import numpy as np

FORMAT_VERSION = 2

# Where the fields of a batch's header are
BASE_OFFSET, LENGTH, LEADER_EPOCH, MAGIC, CHECKSUM, ATTRIBUTES, LAST_OFFSET_DELTA = 0, 8, 12, 16, 17, 21, 23
FIRST_TIMESTAMP, MAX_TIMESTAMP, PRODUCER_ID, RECORD_COUNT, HEADER_BYTES = 27, 35, 43, 57, 61

# The bits of its attributes
CODEC, LOG_APPEND_TIME, TRANSACTIONAL, CONTROL = 0x07, 0x08, 0x10, 0x20

MIN_RECORD_BYTES = 7


# `start` and `end` enclose the records. Offsets from `first_wanted` up to `next_offset` are yet to be read.
_COLUMNS = (
    "start end partition base_offset first_wanted next_offset leader_epoch magic checksum attributes"
    " first_timestamp max_timestamp producer_id records fault"
)
BATCH = np.dtype([(name, np.int64) for name in _COLUMNS.split()])
