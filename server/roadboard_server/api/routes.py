"""All routes of the API."""

from fastapi import APIRouter

from roadboard_server.api import (
    accounts,
    challenges,
    leaderboards,
    operations,
    participation,
    problems,
    submissions,
    teams,
    tus,
    uploads,
)
from roadboard_server.api.organizing import baselines, finishing, jobs, moderation, people, setup

PREFIX = "/api/v1"

router = APIRouter(responses=problems.DOCUMENTED)
for subject in (
    accounts,
    participation,
    challenges,
    teams,
    uploads,
    tus,
    submissions,
    leaderboards,
    setup,
    people,
    moderation,
    finishing,
    baselines,
    jobs,
):
    router.include_router(subject.router, prefix=PREFIX)
router.include_router(operations.router)
