"""Faults of the link, the server, a camera and the runtime, and whether the robot recovers as promised."""
