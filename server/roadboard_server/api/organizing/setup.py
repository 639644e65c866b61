from functools import partial

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from roadboard_server.api.bodies import (
    byte_count,
    copy_body,
    in_ending_thread,
    in_upload_thread,
    raw_body,
    require_raw,
)
from roadboard_server.api.challenges import ChallengeInfo, SplitInfo, challenge_info, split_info
from roadboard_server.api.dependencies import Body, CurrentSite, SignedIn
from roadboard_server.challenges.config import ChallengeSettings, Slug, SplitSettings, Title, given_values
from roadboard_server.organizing import editing, relabelling
from roadboard_server.organizing.desk import changing, reading
from roadboard_server.organizing.hidden_labels import remarks_on
from roadboard_server.submissions.admission import require_size
from roadboard_server.submissions.direct_uploads import receiving
from roadboard_server.submissions.rescoring import Rescoring, progress_of

router = APIRouter(prefix="/challenges", tags=["Organizing: challenges and splits"])

_SPLIT = "/{slug}/splits/{split}"


class NewChallenge(ChallengeSettings):
    slug: Slug
    title: Title


class ChallengeEdit(ChallengeSettings):
    minor_edit: bool = Field(default=False, description="Members need not accept the new rules.")


class SplitEdit(SplitSettings):
    reveal_labels: bool = Field(default=False, description="Labels that have been hidden may become public.")


class EditedSplit(SplitInfo):
    remarks: list[str]
    """On its hidden labels, such as that they have been public."""


class TruthState(BaseModel):
    truth_hash: str
    remarks: list[str]
    """On its hidden labels, such as that they have been public."""
    rescoring: Rescoring | None


class Steering(Body):
    action: relabelling.Steer


@router.post("", status_code=201)
def create_challenge(body: NewChallenge, user: SignedIn, site: CurrentSite) -> ChallengeInfo:
    """For accounts that the host has made organizers. It is not listed until it has a split."""
    settings = ChallengeSettings(**given_values(body, ChallengeSettings))
    with site.db.write(is_slow=True) as session:
        desk = editing.create_challenge(site, session, user, body.slug, settings)
        editing.require_consistent(desk)
        return challenge_info(desk.challenge, is_organizer=True)


@router.patch("/{slug}")
def edit_challenge(slug: str, body: ChallengeEdit, user: SignedIn, site: CurrentSite) -> ChallengeInfo:
    """Changes the keys that you give."""
    with changing(site, user, slug) as desk:
        editing.edit_challenge(desk, given_values(body, ChallengeSettings), body.minor_edit)
        editing.require_consistent(desk)
        return challenge_info(desk.challenge, is_organizer=True)


@router.patch(_SPLIT)
def edit_split(slug: str, split: str, body: SplitEdit, user: SignedIn, site: CurrentSite) -> EditedSplit:
    """Changes the keys that you give."""
    with changing(site, user, slug) as desk:
        editing.edit_split(desk, found := desk.split(split), given_values(body, SplitSettings))
        editing.require_consistent(desk, body.reveal_labels)
        return EditedSplit(**dict(split_info(found, is_organizer=True)), remarks=remarks_on(desk, found))


@router.delete(_SPLIT, status_code=204)
def delete_split(slug: str, split: str, user: SignedIn, site: CurrentSite) -> None:
    """Only one without submissions."""
    with changing(site, user, slug) as desk:
        editing.delete_split(desk, desk.split(split))
        editing.require_consistent(desk)


@router.put(f"{_SPLIT}/truth", openapi_extra=raw_body())
async def set_truth(
    slug: str,
    split: str,
    request: Request,
    user: SignedIn,
    site: CurrentSite,
    new: bool = False,
    reveal_labels: bool = False,
) -> TruthState:
    """Takes a prepared truth as a zip, tar or tar.gz. It rescores a split that exists, and otherwise makes
    one, hidden and closed. With `new=true`, one that exists is refused. With `reveal_labels=true`,
    a public split may take labels that have been hidden."""
    limit = site.settings.max_upload_size

    def permit() -> None:
        with reading(site, user, slug):
            require_raw(request)
            editing.require_split_name(split)
            require_size(byte_count(request, "Content-Length", "0"), limit)

    await in_upload_thread(permit)
    with receiving(site, partial(require_size, limit=limit)) as arriving:
        await copy_body(request, arriving.write)
        store = partial(relabelling.set_truth, must_be_new=new, may_reveal=reveal_labels)
        await in_ending_thread(store, site, user, slug, split, arriving.path)
    return await in_upload_thread(show_rescoring, slug, split, user, site)


@router.get(f"{_SPLIT}/rescoring")
def show_rescoring(slug: str, split: str, user: SignedIn, site: CurrentSite) -> TruthState:
    """The truth in force and, until the board switches, the progress of its successor."""
    with reading(site, user, slug) as desk:
        found = desk.split(split)
        return TruthState(
            truth_hash=found.truth.hash,
            remarks=remarks_on(desk, found),
            rescoring=progress_of(desk.session, found),
        )


@router.post(f"{_SPLIT}/rescoring")
def steer_rescoring(slug: str, split: str, body: Steering, user: SignedIn, site: CurrentSite) -> TruthState:
    """Retries the entries that failed on our side, leaves them unranked, or keeps the old truth."""
    with changing(site, user, slug) as desk:
        relabelling.steer_rescoring(desk, desk.split(split), body.action)
    return show_rescoring(slug, split, user, site)
