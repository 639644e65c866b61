from typing import Any

from fastapi import APIRouter
from pydantic import Field, create_model, field_validator

from roadboard.model_catalog import MODELS, RUN_OPTIONS, RunSettings
from roadboard_server.http.dependencies import Body, CurrentSite, RowId, SignedIn
from roadboard_server.http.previews import WithPreview
from roadboard_server.organizing import baselines
from roadboard_server.organizing.context import organizer_read
from roadboard_server.organizing.transactions import organizer_write

router = APIRouter(
    prefix="/challenges/{slug}/baselines", tags=["Organizing: baselines"], route_class=WithPreview
)


_OPTION_FIELDS: dict[str, Any] = {
    name: (option.type, Field(default=None, description=option.help)) for name, option in RUN_OPTIONS.items()
}
_RunOptions = create_model("RunOptions", __base__=Body, **_OPTION_FIELDS)


class NewBaseline(_RunOptions):  # type: ignore[valid-type, misc]
    split: str = Field(description="The name of the split to run the model on.")
    model: str = Field(description=f"One of: {', '.join(MODELS)}.")
    method: str | None = Field(
        default=None, description="The name on the leaderboard. By default the model's name."
    )

    @field_validator("weights", "classifier")
    @classmethod
    def _as_pasted(cls, text: str | None) -> str | None:
        return (text or "").strip().removeprefix("https://huggingface.co/").rstrip("/") or None


@router.post("", status_code=202)
def start_baseline(slug: str, body: NewBaseline, user: SignedIn, site: CurrentSite) -> baselines.RunInfo:
    """Queues a run of a reference model on a split whose ground truth was prepared with images.

    Once it is scored, it appears on the leaderboard as a baseline. No quota applies. Options that you leave
    out have the model's own defaults. A folder of weights must be in the workers' `ROADBOARD_WEIGHTS_DIR`.
    """
    settings = RunSettings(**body.model_dump(exclude={"split", "method"}))
    with organizer_write(site, user, slug) as context:
        return baselines.start(context, context.split(body.split), settings, body.method)


@router.get("")
def list_baselines(slug: str, user: SignedIn, site: CurrentSite) -> baselines.Baselines:
    """Lists the runs, newest first, with their progress and their scores or errors."""
    with organizer_read(site, user, slug) as context:
        return baselines.baselines_of(context)


@router.delete("/{job_id}", status_code=204)
def remove_baseline(slug: str, job_id: RowId, user: SignedIn, site: CurrentSite) -> None:
    """Stops a run, or takes its result off the leaderboard. `{job_id}` is the run's `id`."""
    with organizer_write(site, user, slug) as context:
        baselines.remove(context, job_id)
