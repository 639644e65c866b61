import numpy as np
import pytest

from roadboard.metrics.rank_bootstrap import RankBootstrap, adjust_ranks


@pytest.mark.parametrize("count", [1, 2, 3, 8, 33, 300])
def test_ranks_are_those_of_counting_after_entries_have_come_and_gone(count):
    rng = np.random.default_rng(count)
    draws = rng.normal(0, 1, (count + 3, 100)).round(1).astype(np.float32)
    draws[rng.random(draws.shape) < 0.05] = np.nan
    before, after, untouched = list(draws[:count]), list(draws[1:]), draws.copy()
    ranks = RankBootstrap(before).ranks(after)
    adjust_ranks(ranks, after, added=draws[count:], removed=draws[:1])
    scores = np.where(np.isnan(after), -np.inf, after)
    assert np.array_equal(ranks, 1 + (scores[None] > scores[:, None]).sum(axis=1))
    assert np.array_equal(draws, untouched, equal_nan=True)
