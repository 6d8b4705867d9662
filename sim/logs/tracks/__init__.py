"""Surveillance positions (ADS-B, surface radar) to a movement log."""
