"""Face bones: the skeleton, poses that are solved for it, and transitions between them."""
