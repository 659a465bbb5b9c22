"""Defines the routes under /v1, one module for each subject. Their docstrings are shown in OpenAPI."""
