"""Growing and sorting the arrays of compiled code."""

import numpy as np

from asr.compiling import njit


@njit(cache=True, nogil=True)
def grown(array: np.ndarray, needed: int) -> np.ndarray:
    """`array`, or a longer copy if it cannot hold `needed` items."""
    if needed <= len(array):
        return array
    longer = np.empty(2 * needed, array.dtype)
    for index in range(len(array)):
        longer[index] = array[index]
    return longer


@njit(cache=True, nogil=True)
def sorted_by(order: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """The indices `order`, stably sorted by their `keys`, which are small and not negative."""
    top = 0
    for index in order:
        top = max(top, keys[index])
    places, result = np.zeros(top + 2, np.int64), np.empty_like(order)
    for index in order:
        places[keys[index] + 1] += 1
    places = places.cumsum()
    for index in order:
        result[places[keys[index]]] = index
        places[keys[index]] += 1
    return result
