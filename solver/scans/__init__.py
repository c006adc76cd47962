"""Cut scans into shape keys."""
