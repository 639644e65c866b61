import pytest

import roadboard
from roadboard.submission.reader import Receipt
from tests.support.panoptic import prepare, random_split, shard, write


@pytest.mark.parametrize("seed", range(3))
def test_scoring_gives_the_receipt_of_check(tmp_path, seed):
    truths, predictions = random_split(seed)
    truth, file = prepare(truths, tmp_path / "truth"), write(tmp_path / "file", shard(predictions))
    result, receipt = roadboard.score(truth, file, jobs=2), roadboard.check(truth, file, jobs=1)
    assert receipt.warnings
    assert receipt == Receipt(result.info, result.frames, result.ignored_frames, result.warnings)
