"""The artist's refinements to a finished rig."""
