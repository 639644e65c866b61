"""The schema with every subject's tables in it."""

import roadboard_server.accounts.address_models
import roadboard_server.challenges.announcement_models
import roadboard_server.challenges.audit_models
import roadboard_server.challenges.deleted_labels
import roadboard_server.challenges.people_models
import roadboard_server.challenges.pictures
import roadboard_server.rate_limits
import roadboard_server.secret_key
import roadboard_server.submissions.board_rules
import roadboard_server.submissions.final_models
import roadboard_server.submissions.trace_models
import roadboard_server.submissions.upload_models  # noqa: F401  It imports the models below it.
from roadboard_server.database import Base

metadata = Base.metadata
