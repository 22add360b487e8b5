"""The `resume` command: lifts a pause."""

from orchestration.core.management import base
from orchestration.core.management.commands import pause
from orchestration.core.models import Hold
from orchestration.core.outbound import pauses


class Command(pause.Command):
    help = "Lifts a pause."

    def run(self, options: base.Options) -> None:
        actor = base.actor_of(options)
        hold = pauses.resume(scope=self.scope(options), reason=options["reason"], actor=actor)
        left = list(Hold.objects.all())
        lines = [f"{hold} is no longer paused.", *(f"{other} is still paused." for other in left)]
        self.report(options, {"resumed": hold.scope, "paused": [h.scope for h in left]}, lines)
