import pytest

import roadboard
from roadboard.submission.reader import ReadOptions
from roadboard.tracks.panoptic.scoring import gather_statistics
from roadboard.util.parallel import no_progress
from tests.support.panoptic import prepare, random_split, shard, write


@pytest.mark.parametrize("seed", range(3))
def test_scoring_gives_the_receipt_of_check(tmp_path, seed):
    truths, predictions = random_split(seed)
    truth, file = prepare(truths, tmp_path / "truth"), write(tmp_path / "file", shard(predictions))
    *_, receipt = gather_statistics(truth, file, ReadOptions(2, no_progress, {}))
    assert receipt.warnings
    assert receipt == roadboard.check(truth, file, jobs=1)
