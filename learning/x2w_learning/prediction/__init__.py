"""Scores a checkpoint open loop, against the actions of a recording."""
