"""Meshes, their vertex groups and their attributes."""
