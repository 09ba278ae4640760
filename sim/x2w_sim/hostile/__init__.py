"""Hostile targets for the controller, and a judge of what it makes of them."""
