"""The sampler, which runs beside the learner and summarises the stream of reviews for the label log."""
