"""Robot profiles, models and inverse kinematics, and the protocols of drives and cameras."""
