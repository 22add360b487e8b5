"""Fields that choose the step to go to."""

from dataclasses import dataclass, field

from workflows.builder import edits
from workflows.builder.sheet import Sheet
from workflows.checker import Site
from workflows.language import form_fields, typed_values
from workflows.language.definition import ESCALATE, REVIEW
from workflows.language.form_fields import Field, Group, Options, Part
from workflows.language.paths import Location
from workflows.language.spelling import keyword

LABELS = {
    "next": "Next",
    "then": "If yes",
    "else": "If no",
    "unknown": "If it cannot be evaluated",
    "approved": "If approved",
    "rejected": "If rejected",
    "on_timeout": "If the time runs out",
    "on_failure": "If it fails",
    "limit": "When the limit is reached",
}
_ENDS = [(f"end:{each}", f"End as {each}") for each in ("succeeded", "failed", "cancelled")]
_OPEN = [("new", "A new step, added after saving"), ("later", "Decide later")]
_RECOVERIES = [
    ("", "Ask for a review, and rerun once"),
    (f"is:{ESCALATE}", "Escalate, and end as failed"),
]


@dataclass
class Ways:
    """Those of one step's form."""

    sheet: Sheet
    body_at: Location
    steps: list[str]
    own_name: str  # as typed, which the file has only after a rename is saved
    to_add: list[str] = field(default_factory=list)  # the labels of those that want a new step

    @property
    def site(self) -> Site:
        return self.sheet.site

    def choose(
        self, part: Part, key: str, label: str = "", *, words: str = "", may_wait: bool = True
    ) -> None:
        label, written = label or key, part.get(key)
        asked = Field(label=words or LABELS.get(label, label.capitalize()), required=True)
        if key == "unknown":
            asked.help = "The field is missing, or is of the wrong type."
        shown = "" if written is None else f"is:{typed_values.show_text(written)}"
        self._apply(part, key, label, asked, shown, [*_ENDS, *(_OPEN if may_wait else ())])

    def on_failure(self, part: Part) -> None:
        written = typed_values.show_text(part.get("on_failure") or REVIEW)
        built_in = {REVIEW: "", ESCALATE: f"is:{ESCALATE}"}
        asked = Field(label=LABELS["on_failure"], options=_RECOVERIES)
        shown = built_in.get(keyword(written), f"is:{written}")
        self._apply(part, "on_failure", "on_failure", asked, shown, _ENDS)

    def limit(self, part: Part, group: Group) -> None:
        with part.section("limit", group) as limit:
            bounds = limit.within(Group(style="row"))
            form_fields.count(bounds, "visits", "Visits at most")
            form_fields.duration(bounds, "within", "Within")
            self.choose(limit, "then", "limit", may_wait=False)

    def _apply(
        self, part: Part, key: str, label: str, asked: Field, shown: str, more: Options
    ) -> None:
        steps = [(f"is:{name}", f"Go to {name}") for name in self.steps]
        asked.widget, asked.reshapes = "select", True
        asked.options = [*asked.options, *more, *steps]
        if shown and shown not in dict(asked.options):
            asked.options = [(shown, f"{shown[3:]} (there is no such step)"), *asked.options]
        typed = part.ask(key, asked, shown)
        if typed == shown or typed not in dict(asked.options):
            return
        how, _, name = typed.partition(":")
        if how == "new":
            self.to_add.append(label)
        elif how == "end":
            name = edits.end_step(self.sheet, self.body_at, name, reserved=self.own_name)
        part.put(key, name or None)
