"""Names for the array types that cross packages."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating[Any]]
Indices = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
Image = NDArray[np.uint8]
"""Height × width × 3, RGB."""
