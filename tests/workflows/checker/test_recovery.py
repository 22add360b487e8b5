import pytest

from tests.workflows.checker.writing import READ, WRITE, errors, limit, warnings

VERIFY = f"verify: {{{READ}, found: result.body is not empty}}"


def failing(name, to, more="idempotent: true", request=WRITE):
    return f"{name}: {{{request}, on_failure: {to}, next: done, {more}}}"


def ask(name, to, visits=None, then="done"):
    return f"{name}: {{block: Help, next: {to}, {limit(visits, then) if visits else ''}}}"


def pause(name, to, visits, then="done"):
    return f"{name}: {{wait: 1m, next: {to}, {limit(visits, then)}}}"


@pytest.mark.parametrize(
    ("steps", "recursive"),
    [
        pytest.param([failing("a", "b"), ask("b", "a")], True, id="no limit"),
        pytest.param([failing("a", "b"), ask("b", "a", 2)], True, id="asks twice"),
        pytest.param([failing("a", "b"), ask("b", "a", 1)], False, id="asks once"),
        pytest.param([failing("a", "b"), ask("b", "done")], False, id="no way back"),
        pytest.param([failing("a", "b"), pause("b", "a", 5)], False, id="no person"),
        pytest.param([failing("a", "b", limit(2), READ), ask("b", "a")], False, id="runs twice"),
        pytest.param([failing("a", "b", limit(3), READ), ask("b", "a")], True, id="runs thrice"),
        pytest.param(
            [failing("a", "b"), pause("b", "c", 1), ask("c", "a")], False, id="limit before"
        ),
        pytest.param(
            [failing("a", "b"), ask("b", "c"), pause("c", "a", 1)], False, id="limit after"
        ),
        pytest.param(
            [pause("a", "b", 2), failing("b", "c"), ask("c", "a")],
            False,
            id="one visit is spent on the way in",
        ),
        pytest.param(
            [pause("a", "b", 3), failing("b", "c"), ask("c", "a")], True, id="two visits are left"
        ),
        pytest.param(
            [failing("a", "b"), ask("b", "a", 1, "c"), ask("c", "a", 1)], True, id="two people"
        ),
        pytest.param(
            [failing("a", "b"), pause("b", "a", 3, "c"), ask("c", "a", 1)],
            False,
            id="retries, then one person",
        ),
        pytest.param(
            [
                failing("a", "b"),
                "b: {approve: Again, timeout: 1d, approved: a, rejected: done, on_timeout: done}",
            ],
            True,
            id="approval",
        ),
        pytest.param(
            [f"a: {{{READ}, next: b, on_failure: done}}", ask("b", "a", 5)],
            False,
            id="only success leads back",
        ),
    ],
)
def test_recursive_recovery(steps, recursive):
    assert ("recursive-recovery" in dict(errors(*steps))) == recursive


@pytest.mark.parametrize(("visits", "findings"), [(1, 0), (2, 300)])
def test_hundreds_of_calls_can_share_one_way_back(visits, findings):
    calls = [f"s{n}: {{{READ}, on_failure: b, next: s{n + 1}}}" for n in range(300)]
    steps = ["a: {wait: 1m, next: s0}", *calls, "s300: {end: failed}", ask("b", "a", visits)]
    assert len(errors(*steps)) == findings


@pytest.mark.parametrize(
    ("call", "unsafe"),
    [
        pytest.param(failing("a", "b", "idempotent: false"), True, id="unguarded"),
        pytest.param(failing("a", "b", "key: once"), True, id="a key alone"),
        pytest.param(failing("a", "b", f"fallback: [{{{WRITE}}}]", READ), True, id="fallback"),
        pytest.param(failing("a", "b"), False, id="idempotent"),
        pytest.param(failing("a", "b", VERIFY), False, id="verified"),
        pytest.param(failing("a", "b", "read: true"), False, id="a POST that reads"),
        pytest.param(failing("a", "b", limit(1)), False, id="entered once"),
        pytest.param(failing("a", "done", "key: once"), False, id="no way back"),
    ],
)
def test_unsafe_retry(call, unsafe):
    assert errors(call, pause("b", "a", 1)) == ([("unsafe-retry", "a")] if unsafe else [])


@pytest.mark.parametrize(
    ("keys", "warned"),
    [
        (WRITE, True),
        (READ, False),
        (f"{WRITE}, idempotent: true", False),
        (f"{WRITE}, {VERIFY}", False),
        (f"{WRITE}, {VERIFY}, fallback: [{{{WRITE}}}]", True),
        (f"{WRITE}, idempotent: true, fallback: [{{{WRITE}}}]", True),
    ],
)
def test_unverified_write(keys, warned):
    assert warnings("unverified-write", f"a: {{{keys}, next: done}}") == (["a"] if warned else [])
