"""Automatic quality validation. `docs/data-checks.md` gives each threshold."""
