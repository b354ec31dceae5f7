import pickle

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dds.scenario.streams import Streams


@given(st.integers(0, 2**40), st.text(st.characters(codec="utf-8"), max_size=8))
def test_a_stream_is_numpy_s_default_generator_for_its_key(seed, part):
    streams = Streams(seed, None)
    ours, theirs = streams.rng(part), np.random.default_rng(streams.key(part))
    assert ours.bit_generator.state == theirs.bit_generator.state
    for _ in range(2):
        ours = pickle.loads(pickle.dumps(ours))
        assert [child.random() for child in ours.spawn(2)] == [child.random() for child in theirs.spawn(2)]
