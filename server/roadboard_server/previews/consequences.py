"""What a preview is made of, and the words that its sentences share."""

import enum
import hashlib
from collections.abc import Sequence
from datetime import datetime

from pydantic import BaseModel, Field

from roadboard_server.times import readable_time

NOTHING, ANYTHING = "none", "all"
"""Two digests: of every preview that needs no question, and one that matches any."""
MOST_NAMED = 5


class Kind(enum.StrEnum):
    LEAVES = "leaves"
    REPLACED = "replaced"
    APPEARS = "appears"
    RETURNS = "returns"
    RENAMED = "renamed"
    UNVERIFIED = "unverified"
    UNRANKED = "unranked"
    RANKED = "ranked"
    MOVES = "moves"
    FINAL = "final"
    NO_FINAL = "no-final"
    FINAL_RANKING = "final-ranking"
    RANKING = "ranking"
    SCHEDULE = "schedule"
    FREEZE = "freeze"
    SPLIT = "split"
    RESCORING = "rescoring"
    UNFIT = "unfit"
    FILES = "files"
    GROUND_TRUTH = "ground-truth"
    RULES = "rules"
    TEAM = "team"
    METHOD_NAME = "method-name"
    MAIL = "mail"


class Consequence(BaseModel):
    kind: Kind
    text: str
    split: str | None = None
    submissions: list[str] = Field(default_factory=list, description="The ids of all that it is about.")
    is_plain: bool = Field(default=False, description="It is just what was asked for, and needs no question.")
    is_loss: bool = Field(default=False, description="The action is refused unless it is confirmed.")


class ActionPreview(BaseModel):
    consequences: list[Consequence]
    digest: str = Field(description=f"Give it as `confirm`. It is `{NOTHING}` if all consequences are plain.")

    @classmethod
    def of(cls, consequences: list[Consequence]) -> "ActionPreview":
        if all(each.is_plain for each in consequences):
            return cls(consequences=consequences, digest=NOTHING)
        whole = "".join(each.model_dump_json() for each in consequences)
        return cls(consequences=consequences, digest=hashlib.sha256(whole.encode()).hexdigest()[:20])

    @property
    def sentences(self) -> list[str]:
        return [each.text for each in self.consequences]


def listing(names: Sequence[str], count: int | None = None) -> str:
    """The first few of `count`."""
    named, total = names[:MOST_NAMED], len(names) if count is None else count
    return "; ".join(named) + f"; and {total - len(named):,} more" * (total > len(named))


def submission_words(method: str | None, submitted_at: datetime) -> str:
    return f'"{method or "unnamed"}" of {readable_time(submitted_at)}'
