"""Bring a scan into the rig's place and topology."""
