"""Contacts, clearance, creases and followers."""
