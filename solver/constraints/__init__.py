"""Contacts, clearance, creases and followers, and the checks of a finished rig."""
