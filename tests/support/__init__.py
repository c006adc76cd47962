"""Heads, rigs and measures that the tests share."""
