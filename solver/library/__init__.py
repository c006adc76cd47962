"""Take in references, rank them for a head, and blend them."""
