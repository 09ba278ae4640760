"""A double of Stereolabs' package."""
