"""Test sets and their scoring protocols."""
