"""What Facewright stores in a .blend file."""
