"""The actions `sql.query` and `sql.execute`, and the ledger table of their writes."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from django.utils import timezone

from orchestration.core.actions import MAX_RESULT_BYTES, Action, Invocation, never
from orchestration.core.errors import Invalid, Refused
from orchestration.core.models import Connection, ConnectionType
from orchestration.core.outbound.credentials import Credentials, secret_of
from orchestration.core.outbound.http import sockets
from orchestration.core.outbound.sql import errors, sessions, statements, urls, values
from orchestration.core.outbound.sql.statements import Execute, Query
from orchestration.core.outcomes import Outcome, Verdict
from orchestration.core.util import exact_json
from orchestration.core.util.values import make_storable
from orchestration.core.util.words import counted, format_size, shorten

if TYPE_CHECKING:
    import sqlalchemy

# MySQL commits by itself around any other statement, such as CREATE, or a CALL that does.
_IN_A_TRANSACTION = (*statements.SELECTS, "insert", "update", "delete", "replace")


@dataclass
class _Progress:
    may_have_committed: bool = False


def _attempt(
    connection: Connection,
    deadline: float,
    act: Callable[["sqlalchemy.Connection", _Progress], Outcome],
    *,
    is_read_only: bool,
) -> Outcome:
    progress, outcome = _Progress(), None
    try:
        with sessions.session(connection, deadline, is_read_only=is_read_only) as link:
            outcome = act(link, progress)
    except Refused:
        raise
    except Exception as error:  # three drivers, and SQLAlchemy, have their own
        # An outcome that is already there stands, whatever closing the session met.
        outcome = outcome or errors.classify(
            error, deadline, may_have_committed=progress.may_have_committed
        )
    assert outcome is not None
    hidden = Credentials(secrets=(secret_of(connection),))
    return replace(outcome, detail=hidden.redact(outcome.detail))


def try_database(connection: Connection, deadline: float) -> Outcome:
    def ask(link: "sqlalchemy.Connection", progress: _Progress) -> Outcome:
        link.exec_driver_sql("SELECT 1")
        return Outcome(Verdict.OK, "SELECT 1 worked")

    return _attempt(connection, deadline, ask, is_read_only=True)


def _query(call: Invocation) -> Outcome:
    def read(link: "sqlalchemy.Connection", progress: _Progress) -> Outcome:
        streams = statements.read(call.arguments.sql).verb in statements.SELECTS
        rows = _run(link.execution_options(stream_results=streams), call.arguments).get("rows", [])
        return Outcome(Verdict.OK, f"Read {counted(len(rows), 'row')}", {"rows": rows})

    return _attempt(call.connection, call.deadline, read, is_read_only=True)


def _execute(call: Invocation) -> Outcome:
    def write(link: "sqlalchemy.Connection", progress: _Progress) -> Outcome:
        name, key = call.connection.ledger_table, call.idempotency_key
        if link.dialect.name == urls.SQLITE:
            link.exec_driver_sql("BEGIN IMMEDIATE")
        ledger = _ledger_table(link, name) if name else None
        if ledger is not None and (earlier := _claim(link, ledger, key)):
            return earlier
        commits_itself = statements.read(call.arguments.sql).verb not in _IN_A_TRANSACTION
        progress.may_have_committed = commits_itself and link.dialect.name == urls.MYSQL
        result = _run(link, call.arguments)
        if ledger is not None:
            stored = exact_json.dumps(make_storable(result)[0])
            link.execute(ledger.update().where(ledger.c.write_key == key).values(result=stored))
        sockets.seconds_left(call.deadline)
        progress.may_have_committed = True
        link.commit()
        return Outcome(Verdict.OK, f"Committed, with {counted(result['count'], 'row')}", result)

    return _attempt(call.connection, call.deadline, write, is_read_only=False)


def _run(link: "sqlalchemy.Connection", wanted: Execute) -> dict[str, Any]:
    import sqlalchemy

    statement, kind = statements.read(wanted.sql), link.dialect.name
    given = {name: values.bound(wanted.params[name], kind) for name in statement.names}
    lists: list[Any] = [
        sqlalchemy.bindparam(n, expanding=True) for n in given if isinstance(given[n], list)
    ]
    answer = link.execute(sqlalchemy.text(statement.text).bindparams(*lists), given)
    if not answer.returns_rows and (kind, statement.verb) == (urls.SQLITE, "with"):
        return {"count": link.exec_driver_sql("SELECT changes()").scalar()}  # its driver gives -1
    if not answer.returns_rows:
        return {"count": max(answer.rowcount, 0)}
    columns = [each[0] for each in answer.cursor.description]
    if repeated := [name for name, count in Counter(columns).items() if count > 1]:
        raise Invalid(
            "repeated_column", f"Two columns are called {repeated[0]}. Rename one with AS."
        )
    rows, size = [], 0
    for cells in answer:
        rows.append(
            {name: values.as_data(each, kind) for name, each in zip(columns, cells, strict=True)}
        )
        size += len(exact_json.encode(make_storable(rows[-1])[0]))
        if len(rows) > wanted.limit:
            raise Invalid(
                "too_many_rows", f"There are more rows than the `limit` of {wanted.limit:,}."
            )
        if size > MAX_RESULT_BYTES:
            room = format_size(MAX_RESULT_BYTES)
            raise Invalid("too_large", f"The rows pass the {room} that a run can hold.")
    return {"count": len(rows), "rows": rows}


def _ledger_table(link: "sqlalchemy.Connection", name: str) -> "sqlalchemy.Table":
    """It is made if it is not there."""
    import sqlalchemy as sa
    from sqlalchemy.dialects.mysql import LONGTEXT

    schema, _, own_name = name.rpartition(".")
    table = sa.Table(
        own_name,
        sa.MetaData(),
        sa.Column("write_key", sa.String(40), primary_key=True),
        sa.Column("written_at", sa.DateTime),  # in UTC
        sa.Column("result", sa.Text().with_variant(LONGTEXT(), "mysql")),
        schema=schema or None,
        mysql_engine="InnoDB",
        mysql_charset="utf8mb4",
    )
    if not sa.inspect(link).has_table(own_name, schema or None):
        if link.dialect.name == urls.POSTGRESQL:  # IF NOT EXISTS does not see a rival's new table
            link.execute(sa.select(sa.func.pg_advisory_xact_lock(sa.func.hashtext(name))))
        link.execute(sa.schema.CreateTable(table, if_not_exists=True))
    return table


def _claim(link: "sqlalchemy.Connection", ledger: "sqlalchemy.Table", key: str) -> Outcome | None:
    """The outcome of an earlier send, if that committed. One that is still open is waited for."""
    import sqlalchemy

    try:
        link.execute(
            ledger.insert().values(write_key=key, written_at=timezone.now().replace(tzinfo=None))
        )
    except sqlalchemy.exc.IntegrityError:
        link.rollback()
        found = sqlalchemy.select(ledger.c.result).where(ledger.c.write_key == key)
        if (row := link.execute(found).first()) is None:
            raise
    else:
        return None
    if row.result is None:
        detail = "An earlier send committed by itself part of the way, as MySQL's CREATE does"
        return Outcome(Verdict.UNKNOWN, detail, is_replayed=True)
    return Outcome(
        Verdict.OK, f"{ledger.name} shows that it was committed", exact_json.loads(row.result)
    )


def _summary(arguments: Mapping[str, Any]) -> str:
    return shorten(" ".join(str(arguments.get("sql", "SQL")).split()), 60)


EXECUTE = Action(
    name="sql.execute",
    description="Runs one SQL statement that changes a database, and commits it.",
    arguments=Execute,
    perform=_execute,
    permission="core.use_connection",
    literal=frozenset({"connection", "sql"}),
    max_in_flight=10,  # each is a session on that server
    is_bounded=True,
    is_tool=False,
    connection_kind=ConnectionType.SQL,
    is_idempotent=lambda connection: bool(connection.ledger_table),
    sample=lambda arguments: {"count": 1, "rows": []},
    summary=_summary,
    gives_way=True,
)
QUERY = replace(
    EXECUTE,
    name="sql.query",
    description="Reads rows from a database, in a session that cannot write.",
    arguments=Query,
    perform=_query,
    writes=never,
    sample=lambda arguments: {"rows": []},
)
