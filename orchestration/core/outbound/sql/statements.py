"""The arguments of the SQL actions: one literal statement, and the values that are bound to it."""

from functools import lru_cache
from typing import Any, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator
from sqlparse import lexer, tokens

MOST_ROWS, USUAL_ROWS = 100_000, 10_000
LONGEST = 100_000
SELECTS = ("select", "with", "values", "table")
_READS = (*SELECTS, "show", "explain", "describe", "desc", "pragma")
# These would end the step's transaction, or reach outside it.
_CONTROLS = {
    *("begin", "start", "commit", "end", "rollback", "abort", "savepoint", "release", "prepare"),
    *("xa", "set", "use", "lock", "attach", "detach", "vacuum", "copy", "load"),
}


class Statement(NamedTuple):
    text: str  # as SQLAlchemy reads it
    verb: str
    names: tuple[str, ...]  # of its parameters
    is_single: bool


@lru_cache(maxsize=256)
def read(sql: str) -> Statement:
    """A colon inside a string or a comment is no parameter."""
    pieces, words, names, has_ended, is_single = [], [], [], False, True
    for kind, value in lexer.tokenize(sql):  # type: ignore[no-untyped-call]
        if value == ";":
            has_ended = True
            continue
        if kind in tokens.Name.Placeholder and value.startswith(":"):
            names.append(value[1:])
            pieces.append(f"{value} ")  # or SQLAlchemy would misread :id::int
        else:
            pieces.append(value if value == "::" else value.replace(":", r"\:"))
        if not (kind in tokens.Comment or kind in tokens.Whitespace or value == "("):
            words.append(value.split()[0].lower())
            is_single &= not has_ended
    verb = words[0] if words else ""
    return Statement("".join(pieces), verb, tuple(dict.fromkeys(names)), is_single)


class Execute(BaseModel):
    model_config = ConfigDict(extra="forbid")

    connection: str
    sql: str = Field(max_length=LONGEST, description="One statement. A value is written :name.")
    params: dict[str, Any] = Field({}, description="The value of each :name.")
    limit: int = Field(USUAL_ROWS, ge=1, le=MOST_ROWS, description="More rows are a failure.")

    @field_validator("sql")
    @classmethod
    def _is_one_statement(cls, sql: str) -> str:
        statement = read(sql)
        if not (statement.verb and statement.is_single):
            raise ValueError("it must be one statement, so give each a step of its own")
        if statement.verb in _CONTROLS:
            raise ValueError(f"each step is one transaction, so it cannot {statement.verb.upper()}")
        return sql

    @model_validator(mode="after")
    def _binds_each_name(self) -> Self:
        names = read(self.sql).names
        if absent := [name for name in names if name not in self.params]:
            raise ValueError(f"the statement has :{absent[0]}, which `params` lacks")
        return self


class Query(Execute):
    @field_validator("sql")
    @classmethod
    def _only_reads(cls, sql: str) -> str:
        if (verb := read(sql).verb) not in _READS:
            raise ValueError(f"sql.query only reads, so use sql.execute for {verb.upper()}")
        return sql
