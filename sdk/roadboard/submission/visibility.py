"""Who sees a submission on a site."""

import enum


class Visibility(enum.StrEnum):
    PUBLIC = "public"
    ANONYMOUS = "anonymous"
    PRIVATE = "private"
