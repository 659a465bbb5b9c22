"""Runs `sentally demo`: a broker, a worker, traffic and labels on one machine, with a view of the model learning.

reviews.jsonl holds the sample reviews. A language model wrote and labelled them, and they describe nothing real.
"""
