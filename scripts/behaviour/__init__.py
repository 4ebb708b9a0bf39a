"""Finds what changed in meaning, by running the same expressions on many releases."""
