"""Rounds of evaluation, corrections and training."""
