"""Releases: a collection frozen as a data set that others can cite, load and train on.

`splits`, `shards`, `contents` and `formats` need no Django.
"""

from jobs import moved as _moved  # noqa: F401 (It keeps released paths importable.)
