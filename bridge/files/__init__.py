"""Scenes and pictures through Blender's importers, exporters and renderer."""
