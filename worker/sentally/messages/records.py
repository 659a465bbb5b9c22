"""Defines the limits on records, and the faults that keep a batch of them from being read."""

MAX_RECORD_BYTES = 4 << 20
MAX_BATCH_BYTES = 32 << 20  # decompressed
MAX_BATCH_RECORDS = 500_000

SOUND, CORRUPT, OVERSIZED = 0, 1, 2
