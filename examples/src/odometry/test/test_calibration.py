from pathlib import Path

import pytest

WHEELS = Path(__file__).parents[1] / 'wheels.txt'


@pytest.mark.parametrize('key', ['radius', 'ticks'])
def test_each_value_is_positive(key):
    values = dict(map(str.split, WHEELS.read_text().splitlines()))
    assert float(values[key]) > 0
