from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import contextmanager_in_threadpool
from pydantic import BaseModel, BeforeValidator, Field

from roadboard_server.api.challenges import ChallengeInfo, SplitInfo, challenge_info, split_info
from roadboard_server.challenges.config import (
    ChallengeSettings,
    Share,
    Slug,
    SplitSettings,
    Text,
    Title,
    given_values,
)
from roadboard_server.challenges.read_only import require_not_archived
from roadboard_server.http.dependencies import Body, CurrentSite, SignedIn
from roadboard_server.http.previews import MAY_LOSE, WithPreview
from roadboard_server.http.streaming import (
    byte_count,
    copy_body,
    in_ending_thread,
    in_upload_thread,
    raw_body,
    require_raw,
)
from roadboard_server.organizing import challenges, deletion, life, private_parts, truth_updates
from roadboard_server.organizing.context import organizer_read
from roadboard_server.organizing.label_guard import remarks_on
from roadboard_server.organizing.transactions import new_challenge, organizer_write
from roadboard_server.submissions.rescoring import Rescoring, progress_of
from roadboard_server.uploads.admission import require_size
from roadboard_server.uploads.direct import receiving

router = APIRouter(prefix="/challenges", tags=["Organizing: challenges and splits"], route_class=WithPreview)

_SPLIT = "/{slug}/splits/{split}"


class NewChallenge(ChallengeSettings):
    slug: Slug = Field(description="The challenge's short name in addresses: letters, digits, `-` and `_`.")
    title: Title = Field(description="The challenge's full name.")
    state: Literal["draft", "published"] = Field(
        default="draft", description="With `published`, everyone sees it at once."
    )


class ChallengeEdit(ChallengeSettings):
    minor_edit: bool = Field(
        default=False, description="If true, members need not accept the changed rules again."
    )


class SplitEdit(SplitSettings):
    private: list[Text] | None = Field(
        default=None, description="The sequences of the private part, each as a line of a `--frames` file."
    )
    private_share: Share | None = Field(
        default=None,
        description="In place of `private`: the share of the sequences that a secret random choice makes "
        "private. Null for either key removes the private part.",
    )
    reveal_labels: bool = Field(
        default=False, description="Confirms a change that makes hidden ground truth public."
    )


class EditedSplit(SplitInfo):
    remarks: list[str] = Field(
        description="Notes on the hidden ground truth, such as that it was public earlier."
    )


class TruthState(BaseModel):
    truth_hash: str = Field(description="The hash of the ground truth that the leaderboard's scores are for.")
    remarks: list[str] = Field(
        description="Notes on the hidden ground truth, such as that it was public earlier."
    )
    rescoring: Rescoring | None = Field(
        description="The progress of a rescoring, or null if none is under way. `unfit` counts the "
        "submissions that no longer fit the frames, and `failed` those that failed through a "
        "fault of the site."
    )


class RescoreRequest(Body):
    action: truth_updates.RescoreAction = Field(
        description="`retry` scores the failed submissions again, `skip-failed` leaves them unranked, and "
        "`abandon` keeps the old ground truth."
    )


@router.post("", status_code=201)
def create_challenge(body: NewChallenge, user: SignedIn, site: CurrentSite) -> ChallengeInfo:
    """Creates a challenge, with you as its organizer. It is a draft until you publish it.

    The keys mean the same as in the challenge file.
    """
    settings = ChallengeSettings(**given_values(body, ChallengeSettings))
    with new_challenge(site, user, body.slug, settings) as context:
        if body.state == "published":
            life.publish(context)
        return challenge_info(context.challenge, is_organizer=True)


@router.post("/{slug}/publish", status_code=204)
def publish_challenge(slug: str, user: SignedIn, site: CurrentSite) -> None:
    """Shows a draft to everyone, or takes a challenge out of the archive."""
    with organizer_write(site, user, slug) as context:
        life.publish(context)


@router.post("/{slug}/unpublish", status_code=204)
def unpublish_challenge(slug: str, user: SignedIn, site: CurrentSite) -> None:
    """Makes a challenge a draft again, which only its organizers see. Nothing in it is lost."""
    with organizer_write(site, user, slug) as context:
        life.unpublish(context)


@router.post("/{slug}/archive", status_code=204)
def archive_challenge(slug: str, user: SignedIn, site: CurrentSite) -> None:
    """Makes a challenge read-only. Everyone can still read it, and a change is answered with 409."""
    with organizer_write(site, user, slug) as context:
        life.archive(context)


@router.delete("/{slug}", status_code=204, openapi_extra=MAY_LOSE)
def delete_challenge(slug: str, user: SignedIn, site: CurrentSite) -> None:
    """Deletes a challenge for good, with its splits, teams and submissions.

    Without `confirm`, the answer is 409 with an account of what would go.
    """
    with organizer_write(site, user, slug) as context:
        deletion.delete_challenge(context)


@router.patch("/{slug}")
def edit_challenge(slug: str, body: ChallengeEdit, user: SignedIn, site: CurrentSite) -> ChallengeInfo:
    """Changes a challenge's settings. The keys mean the same as in the challenge file."""
    with organizer_write(site, user, slug) as context:
        challenges.edit_challenge(context, given_values(body, ChallengeSettings), body.minor_edit)
    with organizer_read(site, user, slug) as context:
        return challenge_info(context.challenge, is_organizer=True)


@router.patch(_SPLIT)
def edit_split(slug: str, split: str, body: SplitEdit, user: SignedIn, site: CurrentSite) -> EditedSplit:
    """Changes a split's settings. The keys mean the same as in the challenge file."""
    with organizer_write(site, user, slug, may_reveal=body.reveal_labels) as context:
        challenges.edit_split(context, context.split(split), given_values(body, SplitSettings))
        if body.model_fields_set & {"private", "private_share"}:
            private_parts.choose(context, context.split(split), body.private, body.private_share)
    with organizer_read(site, user, slug) as context:
        found = context.split(split)
        return EditedSplit(**dict(split_info(found, is_organizer=True)), remarks=remarks_on(context, found))


@router.get(f"{_SPLIT}/private-part")
def show_private_part(slug: str, split: str, user: SignedIn, site: CurrentSite) -> private_parts.PartOverview:
    """Returns which sequences are private, and each submission's score on both parts."""
    with organizer_read(site, user, slug) as context:
        return private_parts.overview_of(context, context.split(split))


@router.delete(_SPLIT, status_code=204, openapi_extra=MAY_LOSE)
def delete_split(slug: str, split: str, user: SignedIn, site: CurrentSite) -> None:
    """Deletes a split for good, with its submissions.

    If it has any, or is part of the combined leaderboard, this needs `confirm`. Without, the answer is 409
    with an account of what would go.
    """
    with organizer_write(site, user, slug) as context:
        deletion.delete_split(context, context.split(split))


@router.put(f"{_SPLIT}/truth", openapi_extra=raw_body() | MAY_LOSE)
async def set_truth(
    slug: str,
    split: str,
    request: Request,
    user: SignedIn,
    site: CurrentSite,
    new: Annotated[
        bool, Query(description="If true, refuse to replace the ground truth of a split that exists.")
    ] = False,
    reveal_labels: Annotated[
        bool, Query(description="Confirms that a public split may get ground truth that has been hidden.")
    ] = False,
    private_share: Annotated[
        Share | None,
        BeforeValidator(lambda value: value or None),
        Query(description="The share of the sequences that a secret random choice makes private."),
    ] = None,
) -> TruthState:
    """Creates a split, or replaces its ground truth and rescores its submissions.

    Send the prepared ground truth as the body, in a zip, tar or tar.gz file. A new split starts hidden and
    closed.
    """
    limit = site.settings.max_upload_size

    def permit() -> None:
        with organizer_read(site, user, slug) as context:
            require_not_archived(context.challenge)
            require_raw(request)
            challenges.require_split_name(split)
            require_size(byte_count(request, "Content-Length", "0"), limit)

    await in_upload_thread(permit)
    # Closing or removing a large file can wait for the disk.
    async with contextmanager_in_threadpool(receiving(site, partial(require_size, limit=limit))) as arriving:
        await copy_body(request, arriving.write)
        store = partial(
            truth_updates.set_truth, must_be_new=new, may_reveal=reveal_labels, private_share=private_share
        )
        await in_ending_thread(store, site, user, slug, split, arriving.path)
    return await in_upload_thread(show_rescoring, slug, split, user, site)


@router.get(f"{_SPLIT}/rescoring")
def show_rescoring(slug: str, split: str, user: SignedIn, site: CurrentSite) -> TruthState:
    """Returns the hash of the ground truth in force, and the progress of any rescoring."""
    with organizer_read(site, user, slug) as context:
        found = context.split(split)
        return TruthState(
            truth_hash=found.truth.hash,
            remarks=remarks_on(context, found),
            rescoring=progress_of(context.session, found),
        )


@router.post(f"{_SPLIT}/rescoring")
def steer_rescoring(
    slug: str, split: str, body: RescoreRequest, user: SignedIn, site: CurrentSite
) -> TruthState:
    """Decides how a rescoring goes on, such as when some submissions failed through a fault of the site."""
    with organizer_write(site, user, slug) as context:
        truth_updates.steer_rescoring(context, context.split(split), body.action)
    return show_rescoring(slug, split, user, site)
