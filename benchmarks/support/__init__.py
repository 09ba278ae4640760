"""What the benchmarks share."""

from pathlib import Path

FLOW_POLICY = Path(__file__).parents[1] / "flow_policy"
"""An `xr2-small` that folds. It samples as the paper's model does, whereas the bundled one takes a single pass."""
