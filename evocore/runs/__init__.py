"""Runs and sweeps, and the folders that hold them."""
