"""Turns targets into motion that keeps every limit. `docs/safety.md` gives the method and the ranking."""
