from datetime import datetime
from typing import Any

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse, StreamingResponse
from pydantic import BaseModel, Field

from roadboard.dataset.frame_list import FrameList
from roadboard.dataset.truth_archive import tar_of_truth
from roadboard.metrics.metric import Metric
from roadboard.tables.spreadsheet import csv_text
from roadboard_server.challenges.clock import by_the_clock
from roadboard_server.challenges.config import ChallengeSettings, SplitSettings
from roadboard_server.challenges.models import Challenge, ChallengeState, Split
from roadboard_server.challenges.organizers import organizes
from roadboard_server.challenges.queries import all_challenges, get_challenge, get_split
from roadboard_server.challenges.samples import sample_of
from roadboard_server.challenges.schedule import Phase, phase_of
from roadboard_server.challenges.truth_store import fetch_manifest, fetch_truth
from roadboard_server.errors import Forbidden
from roadboard_server.http.dependencies import CurrentSite, Viewer
from roadboard_server.http.responses import CsvResponse, csv_download
from roadboard_server.http.visitor_cache import CachedForVisitors
from roadboard_server.leaderboards.overviews import Overview, overviews_of
from roadboard_server.leaderboards.privacy import may_download_truth

router = APIRouter(tags=["Challenges"], route_class=CachedForVisitors)

_SPLIT = "/challenges/{slug}/splits/{split}"


class SplitInfo(SplitSettings):
    name: str
    track: str
    frames: int = Field(description="The number of images to predict.")
    phase: Phase = Field(
        description="`upcoming`, `open`, `closed` or `final`. A running benchmark is `open`."
    )
    finalized_at: datetime | None
    frozen_at: datetime | None
    has_private_part: bool = Field(
        description="If true, scores are of the public part, and the final ranking is of the private part."
    )
    ranking_metric: str
    metrics: list[Metric]


class ChallengeInfo(ChallengeSettings):
    slug: str
    state: ChallengeState = Field(
        description="`draft`, which only its organizers see, `published`, or `archived` and read-only."
    )
    rules_version: int = Field(
        description="Rises when the rules change so that members must accept them again."
    )
    splits: list[SplitInfo]


class ListedChallenge(ChallengeInfo):
    overview: Overview = Field(
        description="What the home page shows: its phase, next date, teams and leaders."
    )


class ChallengeList(BaseModel):
    challenges: list[ListedChallenge]


@router.get("/challenges")
def list_challenges(viewer: Viewer, site: CurrentSite) -> ChallengeList:
    """Lists every challenge that has a split, newest first. A draft is listed only for its organizers."""
    with site.db.read() as session:
        listed = [each for each in all_challenges(session) if each.splits]
        return ChallengeList(
            challenges=[
                ListedChallenge(
                    **dict(challenge_info(each, organizes(session, viewer, each))), overview=overview
                )
                for each, overview in overviews_of(session, listed).items()
            ]
        )


@router.get("/challenges/{slug}")
def show_challenge(slug: str, viewer: Viewer, site: CurrentSite) -> ChallengeInfo:
    """Returns a challenge with its rules, in Markdown, and its splits with their dates and metrics.

    Each split's `quota` is the one in force, also where the organizers have left it at its default.
    """
    with site.db.read() as session:
        found = get_challenge(session, slug)
        return challenge_info(found, organizes(session, viewer, found))


@router.get(f"{_SPLIT}/frames")
def download_frame_list(slug: str, split: str, site: CurrentSite) -> Response:
    """Returns the split's frame list, which is all that `roadboard check` needs.

    Each of the `frames` is `[sequence, name, height, width]`. `other_splits` names the frames of the
    challenge's other splits, and `settings` are those with which the ground truth was prepared.
    """
    with site.db.read() as session:
        found = get_split(session, slug, split)
        frames = {each.name: fetch_manifest(site.blobs, each.truth).frames for each in found.challenge.splits}
    own = frames.pop(found.name)
    others = {name: {frame.key for frame in theirs} for name, theirs in frames.items()}
    is_held_back = found.frozen_view and found.frozen_view.truth_hash != found.truth.hash
    settings = {} if is_held_back else fetch_manifest(site.blobs, found.truth).settings
    return JSONResponse(FrameList(found.track.name, own, others, settings).to_json())


@router.get(f"{_SPLIT}/frames.csv", response_class=CsvResponse)
def download_frames_as_csv(slug: str, split: str, site: CurrentSite) -> CsvResponse:
    """Lists the images to predict, as CSV."""
    with site.db.read() as session:
        frames = fetch_manifest(site.blobs, get_split(session, slug, split).truth).frames
    return csv_download(csv_text(["sequence", "frame", "height", "width"], frames), f"{slug}-{split}-frames")


@router.get(f"{_SPLIT}/sample", response_class=Response)
def download_sample(slug: str, split: str, site: CurrentSite) -> Response:
    """Returns a valid submission as a tar.gz file, made without the ground truth. It scores poorly.

    Any team can upload it, and it counts against the quota like any other. The answer is 404 if the split's
    track comes from a plug-in that has no sample.
    """
    with site.db.read() as session:
        found = get_split(session, slug, split)
    headers = {"Content-Disposition": f'attachment; filename="{slug}-{split}-sample.tar.gz"'}
    return Response(sample_of(site.blobs, found), media_type="application/gzip", headers=headers)


@router.get(f"{_SPLIT}/truth", response_class=Response)
def download_truth(slug: str, split: str, viewer: Viewer, site: CurrentSite) -> Response:
    """Returns the prepared ground truth as a tar file, for use with `roadboard score`.

    Only a public split can share its ground truth, with the setting `share_truth`.
    """
    with site.db.read() as session:
        found = get_split(session, slug, split)
        if not may_download_truth(found, organizes(session, viewer, found.challenge)):
            raise Forbidden("The organizers do not offer this split's ground truth for download.")
    size, blocks = tar_of_truth(fetch_truth(site.blobs, found.truth), f"{slug}-{split}")
    headers = {
        "Content-Length": str(size),
        "Content-Disposition": f'attachment; filename="{slug}-{split}.tar"',
    }
    return StreamingResponse(blocks, media_type="application/x-tar", headers=headers)


def challenge_info(challenge: Challenge, is_organizer: bool) -> ChallengeInfo:
    """Only organizers see the rankings that they have set during a freeze."""
    shown: dict[str, Any] = {} if is_organizer else {"combined": challenge.combined}
    return ChallengeInfo(
        **dict(challenge.settings) | shown,
        slug=challenge.slug,
        state=challenge.state,
        rules_version=challenge.rules_version,
        splits=[split_info(split, is_organizer) for split in challenge.splits],
    )


def split_info(split: Split, is_organizer: bool) -> SplitInfo:
    ranking = split.live_ranking if is_organizer else split.ranking
    shown: dict[str, Any] = {
        "quota": split.settings.effective_quota,
        "list_by": split.settings.list_by if is_organizer else split.list_by,
        "rank_by": ranking.rank_by,
        "weights": ranking.weights,
    }
    return SplitInfo(
        **dict(split.settings) | shown,
        name=split.name,
        track=split.track.name,
        frames=split.truth.frame_count,
        phase=by_the_clock(phase_of, split),
        finalized_at=split.finalized_at,
        frozen_at=split.frozen_at,
        has_private_part=split.has_private_part,
        ranking_metric=ranking.metric.name,
        metrics=ranking.columns,
    )
