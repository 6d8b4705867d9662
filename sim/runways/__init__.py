"""Runway use, the approach and the tower."""
