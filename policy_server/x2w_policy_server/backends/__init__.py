"""Policies that are not XR-2, behind the same `Policy` protocol."""
