"""MakeHuman heads as the bundled references."""
