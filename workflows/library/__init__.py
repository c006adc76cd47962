"""The library of references: adding to it, managing it, and choosing from it."""
