"""ROS 2 topics through Cyclone DDS, with no ROS install. Only the settings import without the extra `ros2`."""
