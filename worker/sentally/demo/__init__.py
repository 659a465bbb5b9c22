"""`sentally demo`: a broker, a worker, traffic and labels on one machine, and a view of the model as it learns.

reviews.jsonl holds the sample reviews. A language model wrote and labelled them, and they describe nothing real.
"""
