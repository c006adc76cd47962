"""Measure a finished rig as a rigger would first look at it."""
