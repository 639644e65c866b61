import sys
import unicodedata
from dataclasses import asdict

import pytest

import roadboard
from roadboard import SubmissionInfo
from roadboard.dataset.frame_list import FrameList
from roadboard.dataset.frames import Frame
from roadboard.plain_text import without_controls
from tests.support.panoptic import Image, prepare, shard, write

DIRTY = SubmissionInfo(
    "a\x00@example.org",
    "Net\x1b[2J\n2",
    ("\u202eAda\x9b", "Ada", "\u2066\u2069", "Bo\r\nLi"),
    "Lab\x07\u200f",
    "One\x1b\r\n\tTwo\u2028Three\u202d\n",
    "https://example.org/\u202egpj.exe",
)
CLEAN = SubmissionInfo(
    "a@example.org", "Net[2J 2", ("Ada", "Bo Li"), "Lab", "One\n Two\nThree", "https://example.org/gpj.exe"
)


def test_no_control_or_change_of_direction_is_left():
    left = without_controls("".join(map(chr, range(sys.maxunicode + 1))))
    assert {each for each in left if unicodedata.category(each) in ("Cc", "Cs", "Zl", "Zp")} == {"\n"}
    explicit = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}
    assert not explicit & set(map(unicodedata.bidirectional, left))
    assert not {*"\u061c\u200e\u200f"} & {*left}


@pytest.mark.parametrize(
    "text", ["Zoë Ångstro\u0308m", "李\u3000明", "محمد", "می\u200cکنم", "क्\u200dष", "👩\u200d🔬", "a\n\nb"]
)
def test_real_writing_is_kept(text):
    assert without_controls(text) == text


def test_what_a_file_says_about_itself_is_cleaned(tmp_path):
    images = [Image([2001])]
    file = write(tmp_path / "file", DIRTY.to_header().SerializeToString() + shard(images, method=None))
    assert roadboard.score(prepare(images, tmp_path / "truth"), file).info == CLEAN


def test_stored_text_is_cleaned_when_it_is_read():
    assert SubmissionInfo.from_json(asdict(DIRTY)) == CLEAN


def test_errors_do_not_pass_on_controls_from_a_frame_list(tmp_path):
    file = write(tmp_path / "file", shard([Image([1])]))
    frames, others = [Frame("ctx", "2,FRONT", 1, 1)], {"te\x1b[2J\nst": {("ctx", "1,FRONT")}}
    with pytest.raises(roadboard.InvalidSubmission) as caught:
        roadboard.check(FrameList("panoptic", frames, others), file)
    assert 'the split "te[2J st"' in caught.value.problems[0]
    with pytest.raises(roadboard.RoadboardError, match=r"pan\[2Joptic"):
        roadboard.check(FrameList("pan\x1b[2Joptic", frames), file)
