import pytest

from asr.batching import in_batches, splitting
from asr.errors import InputError


def test_a_batch_closes_when_it_reaches_the_limit():
    assert list(in_batches([3, 4, 9, 1, 1], float, 7)) == [[3, 4], [9], [1, 1]]


def doubled(batch):
    if sum(batch) > 10:
        raise RuntimeError("CUDA out of memory. Tried to allocate 2 GiB")
    if 0 in batch:
        raise InputError("zero")
    return [2 * item for item in batch]


def test_a_batch_is_split_until_it_fits_and_a_bad_item_costs_only_itself():
    results = splitting(doubled, [5, 9, 1, 0, 7, 2, 3])
    assert [str(result) for result in results] == ["10", "18", "2", "zero", "14", "4", "6"]


def test_memory_that_one_item_exhausts_stops_the_job():
    with pytest.raises(InputError, match="out of memory with one utterance"):
        splitting(doubled, [1, 11])


def test_other_errors_are_not_taken_for_lack_of_memory():
    def broken(batch):
        raise RuntimeError("illegal memory access")

    with pytest.raises(RuntimeError, match="illegal"):
        splitting(broken, [1, 2])
