"""The keys of a terminal."""
