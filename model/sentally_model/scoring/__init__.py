"""From features to probabilities: the counts, the presets and calibration."""
