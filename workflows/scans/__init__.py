"""Splitting scans into keys: the recipe, the split and its review, and the keys' masks."""
