"""Files that leave Blender: the character, and a picture of its expressions."""
