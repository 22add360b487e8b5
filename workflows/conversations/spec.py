"""A router as staff write it."""

from typing import Annotated, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)

from orchestration.core.util.durations import Duration
from orchestration.core.util.values import any_case

INFORMATION, UNCERTAIN, CONTINUE = "information", "uncertain", "continue"
LONGEST_MESSAGE = 2000
MOST_EXAMPLES = 20_000


Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]{1,100}$")]
Text = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=LONGEST_MESSAGE)
]
Texts = Annotated[tuple[Text, ...], BeforeValidator(lambda given: given or ())]
Probability = Annotated[float, Field(ge=0, le=1)]
ClassifierKind = Literal["default", "embeddings", "llm"]


class _Part(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, validate_default=True
    )


class Flow(_Part):
    description: Text
    workflow: Name
    examples: Texts = Field(min_length=1)  # requests that start it, or switch to it
    details: Texts = ()  # what visitors say while it is active
    offers: Texts = ()  # how a reply offers it
    pages: Texts = ()  # beginnings of the paths of pages about it


class Answer(_Part):
    questions: Texts = Field(min_length=1)
    answer: Text
    offer: Name | None = None  # the flow that the answer offers
    event: str | None = None  # the only site or edition that it holds for


class Information(_Part):
    description: Text = "A factual question, a greeting or thanks. It starts nothing."
    examples: Texts = ()
    answers: tuple[Answer, ...] = ()


class Thresholds(_Part):
    flow: Probability = 0.75
    information: Probability = 0.65

    def of(self, choice: str) -> float:
        return self.information if choice == INFORMATION else self.flow


class Replies(_Part):
    uncertain: Text = "Sorry, I did not understand that. Could you put it another way?"
    no_answer: Text = "I do not have an answer to that. You can ask for a person."
    handed_over: Text = "I have passed this to a colleague, who will answer you here."
    delayed: Text = "This is taking longer than usual. I will answer here once it is done."
    failed: Text = "Sorry, that did not go through."
    finished: Text = "That is finished. Is there anything else?"


class RouterSpec(_Part):
    name: Name
    owner: Text
    description: str = ""
    classifier: Annotated[ClassifierKind, BeforeValidator(any_case)] = "default"
    thresholds: Thresholds = Thresholds()
    idle: Duration = Field(default="30m")  # type: ignore[assignment]
    flows: dict[Name, Flow] = Field(min_length=1, max_length=200)
    information: Information = Information()
    continues: Texts = ()  # what carries on with whichever flow is active
    uncertain: Texts = ()  # what is too vague, or off topic
    replies: Replies = Replies()

    @model_validator(mode="after")
    def _hangs_together(self) -> Self:
        if taken := {INFORMATION, UNCERTAIN, CONTINUE} & self.flows.keys():
            raise ValueError(f"a flow cannot be named {taken.pop()}")
        for each in self.information.answers:
            if each.offer and each.offer not in self.flows:
                raise ValueError(f"an answer offers {each.offer!r}, which is not a flow")
        if self.example_count > MOST_EXAMPLES:
            raise ValueError(f"there are more than {MOST_EXAMPLES:,} examples")
        return self

    @property
    def information_examples(self) -> tuple[str, ...]:
        asked = (question for each in self.information.answers for question in each.questions)
        return (*self.information.examples, *asked)

    @property
    def example_count(self) -> int:
        of_flows = sum(len(flow.examples) + len(flow.details) for flow in self.flows.values())
        return of_flows + len(self.information_examples) + len(self.continues) + len(self.uncertain)
