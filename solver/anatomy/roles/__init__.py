"""Which part each loose piece is: evidence at points on it, weighed by networks, and chosen jointly."""
