"""What a new release does to a site."""

import sqlalchemy as sa

from roadboard_server.challenges.models import Split
from roadboard_server.submissions import rescoring
from roadboard_server.submissions.models import Evaluation


def correct_the_metrics(world):
    """Starts the rescoring, as if an earlier release had scored everything."""
    with world.site.db.write() as session:
        session.execute(sa.update(Split).values(metric_revision=Split.metric_revision - 1))
        session.execute(sa.update(Evaluation).values(metric_revision=Evaluation.metric_revision - 1))
    rescoring.take_up_new_metrics(world.site)
