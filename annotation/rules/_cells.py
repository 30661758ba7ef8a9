"""A few cells of a sparse matrix, at a cost that owes nothing to the rest of their rows."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse


def cells(matrix: sparse.csr_array, rows: np.ndarray, columns: np.ndarray) -> NDArray[np.float64]:
    """(rows, columns) Dense. SciPy would read each whole row, and a gold clip's holds every word
    that anyone gave it.
    """
    matrix.sort_indices()
    found = np.zeros((len(rows), len(columns)))
    columns = columns.astype(matrix.indices.dtype)  # Or else each row would be converted.
    for line, start, end in zip(found, matrix.indptr[rows], matrix.indptr[rows + 1], strict=True):
        if end > start:
            at = start + matrix.indices[start : end - 1].searchsorted(columns)
            np.copyto(line, matrix.data[at], where=matrix.indices[at] == columns)
    return found
