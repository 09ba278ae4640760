"""Drafts a robot profile from a URDF, and reviews one."""
