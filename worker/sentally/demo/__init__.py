"""Runs `sentally demo`: a broker, a worker, the pages and traffic on one machine, with a view of the model learning.

reviews.jsonl holds the sample reviews, oldest first. A language model wrote and labelled them, and they describe
nothing real.
"""
