"""All routes of the API."""

from fastapi import APIRouter, Depends

from roadboard_server.api import (
    accounts,
    announcements,
    challenges,
    downloads,
    leaderboards,
    operations,
    participation,
    personal_data,
    pictures,
    sign_in,
    submissions,
    teams,
    tus,
    uploads,
)
from roadboard_server.api.organizing import (
    activity,
    address_changes,
    baselines,
    finals,
    jobs,
    moderation,
    people,
    setup,
)
from roadboard_server.api.organizing import announcements as announcing
from roadboard_server.http import errors
from roadboard_server.http.previews import refuse_unknown_dry_run

PREFIX = "/api/v1"

router = APIRouter(responses=errors.DOCUMENTED, dependencies=[Depends(refuse_unknown_dry_run)])
for subject in (
    accounts,
    sign_in,
    participation,
    personal_data,
    challenges,
    announcements,
    teams,
    uploads,
    tus,
    submissions,
    downloads,
    leaderboards,
    setup,
    pictures,
    people,
    address_changes,
    announcing,
    activity,
    moderation,
    finals,
    baselines,
    jobs,
):
    router.include_router(subject.router, prefix=PREFIX)
router.include_router(operations.router)
