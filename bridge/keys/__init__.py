"""Shape keys and their drivers."""
