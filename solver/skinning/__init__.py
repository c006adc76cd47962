"""Joints, skin weights and bone poses."""
