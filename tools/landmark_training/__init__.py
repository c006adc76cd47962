"""Random faces, and the training of the landmark networks on them."""
