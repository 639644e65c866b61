"""What an organizer can set, in the challenge file or through the API. docs/challenges.md describes it."""

import re
import tomllib
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from email_validator import validate_email
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ByteSize,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    field_validator,
    model_validator,
)

from roadboard_server.errors import Invalid
from roadboard_server.faults import fault_of, worded_pattern
from roadboard_server.sizes import Size

SLUG_RULE = "it is part of web addresses, so use up to 64 letters, digits, - and _"
SLUG_PATTERN = worded_pattern(r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$", SLUG_RULE)
COMBINED = "combined"
"""The combined board's address is that of a split with this name."""

# In a web address, a + arrives as a space.
_LOST_PLUS = re.compile(r"(\d[T ]\d\d(?::?\d\d){0,2}(?:[.,]\d+)?) +(\d\d(?::?\d\d)?)$")


def zoned_time(value: object) -> datetime:
    if isinstance(value, str):
        with suppress(ValueError):
            value = datetime.fromisoformat(re.sub(r" *UTC$", "Z", _LOST_PLUS.sub(r"\1+\2", value.strip())))
    if not isinstance(value, datetime) or value.tzinfo is None:
        raise ValueError(
            "give a date, a time and a zone, such as 2027-05-31T23:59:59Z or 2027-05-31T23:59:59-12:00"
        )
    if not (1999 <= value.year <= 3000 and 2000 <= value.astimezone(UTC).year < 3000):
        raise ValueError(f"the year {value.year} is out of range")
    return value.astimezone(UTC)


def _contact_address(text: str) -> str:
    address = text.strip().removeprefix("mailto:")
    return validate_email(address, check_deliverability=False, globally_deliverable=False).normalized


def _without_escapes(path: str) -> str:
    if re.search(r"[\b\t\n\f\r]", path):
        raise ValueError("TOML reads a backslash as an escape, so write the path with /")
    return path


Slug = Annotated[str, StringConstraints(pattern=SLUG_PATTERN)]
Text = Annotated[str, StringConstraints(pattern=r"^[^\x00]*$")]
FilePath = Annotated[Text, AfterValidator(_without_escapes)]
Title = Annotated[Text, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
_WEB_PATTERN = worded_pattern(
    r"^https?://[^\s\x00]+$", "it must start with https:// or http://, and hold no space"
)
WebAddress = Annotated[str, StringConstraints(strip_whitespace=True, pattern=_WEB_PATTERN)]
Weight = Annotated[float, Field(gt=0, le=1e6)]
Share = Annotated[float, Field(gt=0, lt=1)]
Moment = Annotated[datetime, BeforeValidator(zoned_time)]
ListBy = Literal["latest", "best"]
"""Which submission of each method a leaderboard lists."""


class _Table(BaseModel):
    # A mistyped `labels` or `quota` must not quietly become the default.
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class QuotaConfig(_Table):
    submissions: int = Field(default=3, ge=1, le=1_000_000)
    days: int = Field(default=30, ge=1, le=36_500)
    total: int | None = Field(default=None, ge=1, le=1_000_000)
    """The most submissions on the split, ever."""


class RankingConfig(_Table):
    rank_by: Text | None = None
    weights: dict[Text, Weight] | None = Field(default=None, min_length=1)

    def ranking_config(self) -> dict[str, Any]:
        return {"rank_by": self.rank_by, "weights": self.weights}


class ReportedRow(_Table):
    method: Text
    percent: list[Annotated[float, Field(ge=0, le=100)]] | None = None
    values: list[Annotated[float, Field(allow_inf_nan=False)]] | None = None
    """In place of `percent`, where not every column is a percentage: each as the site shows its metric."""
    note: Text = ""

    @model_validator(mode="after")
    def _has_figures(self) -> Self:
        if (self.percent is None) == (self.values is None):
            raise ValueError("give either `percent` or `values`")
        return self

    @property
    def figures(self) -> list[float]:
        return self.percent or self.values or []


class ReportedConfig(_Table):
    """A table of figures from elsewhere, such as a paper."""

    source: Text = Field(min_length=1)
    link: WebAddress | None = None
    columns: list[Text] = Field(min_length=1)
    other_protocol: list[Text]
    """Required, so that no one claims the same protocol by forgetting it."""
    note: Text = ""
    rows: list[ReportedRow] = Field(min_length=1)

    @model_validator(mode="after")
    def _fits_columns(self) -> Self:
        if len(set(self.columns)) < len(self.columns) or not {*self.other_protocol} <= {*self.columns}:
            raise ValueError("`columns` must differ, and `other_protocol` may name only them")
        for row in self.rows:
            if len(row.figures) != len(self.columns):
                counts = f"{len(row.figures)} figures for {len(self.columns)} columns"
                raise ValueError(f'"{row.method}" has {counts}')
        return self


class CombinedConfig(RankingConfig):
    splits: dict[Slug, Weight]

    @field_validator("splits", mode="before")
    @classmethod
    def _equal_weights(cls, splits: object) -> object:
        return dict.fromkeys(map(str, splits), 1) if isinstance(splits, list) else splits

    @field_validator("splits")
    @classmethod
    def _has_several(cls, splits: dict[str, float]) -> dict[str, float]:
        if len(splits) < 2:
            raise ValueError("it needs at least two splits")
        return splits


class SplitSettings(RankingConfig):
    labels: Literal["hidden", "public"] = "hidden"
    share_truth: bool = False
    show_classes: bool = False
    show_images: bool = False
    list_by: ListBy = "latest"
    closed: bool = False
    opens_at: Moment | None = None
    closes_at: Moment | None = None
    grace_minutes: int = Field(default=0, ge=0, le=7 * 24 * 60)
    require_report: bool = False
    require_code: bool = False
    open_benchmark: bool = False
    """Once the ranking is final, this alone decides whether the split takes submissions."""
    quota: QuotaConfig | None = None
    no_quota: bool = False
    max_upload_size: Size | None = None
    keep_files_days: int | None = Field(default=None, ge=1, le=36_500)
    reported: list[ReportedConfig] = Field(default_factory=list)

    @field_validator("max_upload_size")
    @classmethod
    def _has_unit(cls, size: ByteSize | None) -> ByteSize | None:
        if size is not None and size < 1000:
            raise ValueError('give it with a unit, such as "5 GiB"')
        return size

    @property
    def effective_quota(self) -> QuotaConfig | None:
        if self.no_quota:
            return None
        return self.quota or (QuotaConfig() if self.labels == "hidden" else None)

    @property
    def grace_ends_at(self) -> datetime | None:
        return self.closes_at and self.closes_at + timedelta(minutes=self.grace_minutes)


AS_UPLOADED = SplitSettings(closed=True)
"""How a split starts that is made by uploading its truth."""


class ChallengeSettings(_Table):
    title: Title = "Untitled"
    summary: Annotated[Text, StringConstraints(strip_whitespace=True, max_length=300)] = ""
    description: Text = ""
    rules: Text = ""
    contact: Annotated[str, AfterValidator(_contact_address)] | None = None
    forum: WebAddress | None = None
    team_size: int | None = Field(default=None, ge=1, le=1000)
    approve_teams: bool = False
    combined: CombinedConfig | None = None


class FrozenView(RankingConfig):
    """What shapes a board besides its entries, as the public keeps seeing it during a freeze."""

    protocol: dict[str, str]
    truth_hash: str
    undefined_metrics: list[str]
    list_by: ListBy = "latest"
    combined: CombinedConfig | None


class PrivatePart(_Table):
    """Which sequences decide a split's final ranking. It is as secret as the labels."""

    listed: list[str] | None = None
    share: float | None = None
    """One of these two is what the organizers asked for."""
    secret: str
    """It decides the random choice."""
    truth_hash: str = ""
    """Of the ground truth that was divided last."""
    is_private: dict[str, bool] = Field(default_factory=dict)
    """By sequence, or by still. Those of earlier ground truth stay, so that none ever changes sides."""


class SplitConfig(SplitSettings):
    truth: FilePath
    private: FilePath | None = None
    private_share: Share | None = None


class ChallengeConfig(ChallengeSettings):
    slug: Slug
    title: Title
    organizers: list[Text] | None = Field(default=None, min_length=1)
    cover: FilePath | None = None
    pictures: list[FilePath] = Field(default_factory=list)
    splits: dict[Slug, SplitConfig] = Field(min_length=1)


def given_values(table: BaseModel, kind: type[BaseModel]) -> dict[str, Any]:
    """Those of `kind`'s keys that were spelled out."""
    return {key: getattr(table, key) for key in kind.model_fields if key in table.model_fields_set}


def read_config(path: Path) -> ChallengeConfig:
    try:
        return ChallengeConfig.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
    except UnicodeDecodeError:
        raise Invalid(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise Invalid(f"{path} is not valid TOML: {error}") from None
    except ValidationError as error:
        faults = [f"- {fault_of(fault)}" for fault in error.errors()]
        raise Invalid("\n".join([f"{path} is not valid:", *faults])) from None
