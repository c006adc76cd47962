"""Heads in the constructions that artists use, with the true part of every vertex."""
