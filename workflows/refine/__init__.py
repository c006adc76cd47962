"""The artist's changes to a rigged face's keys, and to which mesh holds its sliders."""
