"""The robot's side of the policy: client, timeline and 30 Hz commands."""
