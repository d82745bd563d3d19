"""Names for the array types that are passed around."""

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]
Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]
# Shape (m, 2): the positions of two firms in each row.
Pairs = NDArray[np.int64]
