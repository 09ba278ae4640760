"""Trains XR-2 on a dataset, resumably."""
