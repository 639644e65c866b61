"""What a team says about an entry, with its upload or later."""

import re

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator

from roadboard.submission.visibility import Visibility
from roadboard_server.errors import Invalid, concerning
from roadboard_server.text import free_text, public_name, web_link

DECLARATIONS = {
    "uses_video": "Video",
    "uses_outlier_exposure": "Outlier exposure",
    "uses_extra_data": "Extra training data",
}


class EntryDetails(BaseModel):
    # A mistyped `visibility` would publish an entry that was meant to be private.
    model_config = ConfigDict(extra="forbid", frozen=True)

    method: str | None = Field(default=None, description="Overrides the method name in the file.")
    visibility: Visibility = Field(
        default=Visibility.PUBLIC,
        description="`anonymous` hides the team's name, and `private` keeps it off the leaderboard.",
    )
    description: str | None = Field(
        default=None, description="A short description of the method. Overrides the one in the file."
    )
    link: str | None = Field(
        default=None, description="An http or https link to the paper or code. Overrides the one in the file."
    )
    report_link: str | None = Field(
        default=None, description="An http or https link to a report on the method."
    )
    code_link: str | None = Field(default=None, description="An http or https link to the method's code.")
    uses_video: bool | None = Field(default=None, description="Whether it looks at more than one frame.")
    uses_outlier_exposure: bool | None = Field(default=None, description="Whether it trained on outliers.")
    uses_extra_data: bool | None = Field(default=None, description="Whether it trained on extra data.")

    @field_validator("method")
    @classmethod
    def _method(cls, text: str | None) -> str | None:
        with concerning("method"):
            return public_name(text, "method name") if text and text.strip() else None

    @field_validator("description")
    @classmethod
    def _description(cls, text: str | None) -> str | None:
        return text and free_text(text, "description", 4000)

    @field_validator("link", "report_link", "code_link")
    @classmethod
    def _link(cls, text: str | None, info: ValidationInfo) -> str | None:
        with concerning(info.field_name):
            link = text and free_text(text, "link", 1000)
        if link and not web_link(link):
            raise Invalid(
                "The link must start with http:// or https://, and hold no space or e-mail address.",
                field=info.field_name,
            )
        return link


class UploadDetails(EntryDetails):
    """With what decides how the file is read, and so cannot be edited once it has arrived."""

    resize: bool = Field(
        default=False,
        description="The predictions cover the whole frame at another size, and are to be resized to it. "
        "A file from `roadboard pack --resize` says so itself. A track that cannot resize refuses this.",
    )


def sha256_digest(text: str) -> str:
    if not re.fullmatch(r"[0-9a-fA-F]{64}", text.strip()):
        raise Invalid("A SHA-256 is 64 hexadecimal digits.", field="sha256")
    return text.strip().lower()
