"""Capture takes, clips and transitions."""
