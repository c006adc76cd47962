"""Actions that play a character's expressions."""
