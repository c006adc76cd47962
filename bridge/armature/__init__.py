"""Armatures, bones, skin weights and poses."""
