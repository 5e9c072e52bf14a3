import numpy as np
import pytest

from asr.lm import hashing


@pytest.mark.parametrize("size", [0, 1, 2, 100, 1023])
def test_each_key_is_found_and_no_other(monkeypatch, size):
    monkeypatch.setattr(hashing, "BLOCK_KEYS", 64)
    monkeypatch.setattr(hashing, "ROOMY", 0)
    order = np.random.default_rng(size).permutation(3000)
    columns = [order // 50 - 9, order % 50 << 40]
    found = hashing.KeyIndex(*(own[:size] for own in columns)).find(*columns)
    assert found.tolist() == [*range(size), *[-1] * (3000 - size)]
