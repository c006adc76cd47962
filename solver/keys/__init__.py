"""Key names, spellings, sets and poses."""
