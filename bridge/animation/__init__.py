"""Actions, NLA tracks and sampled animation."""
