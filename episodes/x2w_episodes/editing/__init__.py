"""New datasets from old ones: converting, merging, splitting, trimming and relabelling."""
