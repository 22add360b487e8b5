import pytest

from tests.workflows.foreign.files import checked, contents, element, found, process

START, END, WORK = element("startEvent", "s"), element("endEvent", "e"), element("serviceTask", "w")
CHOICE = element("exclusiveGateway", "g")


def boundary(host, event="timer", **attributes):
    return element("boundaryEvent", "b", event=event, attachedToRef=host, **attributes)


@pytest.mark.parametrize(
    ("first", "second", "gateway", "severities"),
    [
        (":${x=='yes'}", ":${x=='no'}", CHOICE, ["error"]),
        (":${ok}", ":${!ok}", CHOICE, ["warning"]),
        (":=ok", ":=not(ok)", CHOICE, ["warning"]),
        (":${a&&b}", ":${!a||!b}", CHOICE, ["warning"]),
        (":${n>5}", ":${n<5}", CHOICE, ["error"]),
        (":${n>5}", ":", CHOICE, []),
        (":${n>5}", "", CHOICE, []),
        (":${a}", ":${b}", element("exclusiveGateway", "g", default="g-e"), []),
        (":${a}", ":${b}", element("inclusiveGateway", "g"), ["error"]),
        (":${a}", ":${b}", element("parallelGateway", "g"), []),
    ],
)
def test_a_gateway_with_no_default(first, second, gateway, severities):
    file = process([START, gateway, WORK, END], f"s>g g>w{first} g>e{second} w>e")
    assert found(file) == [(each, "missing-else", "g") for each in severities]


def test_a_cycle_through_a_boundary_event_repeats_a_write():
    file = process([START, element("sendTask", "w"), boundary("b:w", "error"), END], "s>w w>e b>w")
    assert found(file) == [("error", "unsafe-retry", "w"), ("error", "unbounded-loop", "w")]


def test_a_cycle_through_link_events():
    link = '<b:linkEventDefinition name="again"/>'
    links = [
        element("intermediateThrowEvent", "t", link),
        element("intermediateCatchEvent", "c", link),
    ]
    (finding,) = checked(
        process([START, WORK, CHOICE, *links, END], "s>w w>g g>e:${ok} g>t c>w")
    ).report.findings
    assert (finding.code, set(finding.steps)) == ("unbounded-loop", {"w", "g", "t", "c"})


def looping(work=WORK, condition="${ok}"):
    return [START, work, CHOICE, END], f"s>w w>g g>e:{condition} g>w"


def inside(timer):
    holder = element("subProcess", "sub", contents(*looping()))
    outer = [element("startEvent", "s0"), holder, timer, element("endEvent", "e0")]
    return process(outer, "s0>sub sub>e0 b>e0")


@pytest.mark.parametrize(
    ("file", "severities"),
    [
        (process(*looping()), ["error"]),
        (process(*looping(), executable=False), ["warning"]),
        (process(*looping(element("userTask", "w"))), ["warning"]),
        (
            process(
                *looping(
                    element("scriptTask", "w", "<b:script>laps = laps + 1</b:script>"), "${laps>3}"
                )
            ),
            [],
        ),
        (inside(boundary("sub")), []),
        (inside(boundary("sub", cancelActivity="false")), ["error"]),
    ],
)
def test_what_bounds_a_loop(file, severities):
    assert [severity for severity, _, _ in found(file, "unbounded-loop")] == severities


MESSAGE, RACE = (
    element("intermediateCatchEvent", "m", event="message"),
    element("eventBasedGateway", "g"),
)


@pytest.mark.parametrize(
    ("elements", "flows", "waiting"),
    [
        ([MESSAGE], "s>m m>e", ["m"]),
        ([element("receiveTask", "m"), boundary("m")], "s>m m>e b>e", []),
        (
            [RACE, MESSAGE, element("intermediateCatchEvent", "t", event="timer")],
            "s>g g>m g>t m>e t>e",
            [],
        ),
        (
            [RACE, MESSAGE, element("intermediateCatchEvent", "t", event="signal")],
            "s>g g>m g>t m>e t>e",
            ["g"],
        ),
    ],
)
def test_a_wait_with_no_timer(elements, flows, waiting):
    assert found(process([START, *elements, END], flows)) == [
        ("error", "unbounded-wait", each) for each in waiting
    ]


@pytest.mark.parametrize(
    ("split", "stuck"), [(CHOICE, ["j"]), (element("parallelGateway", "g"), [])]
)
def test_a_parallel_join_after_a_choice_never_fires(split, stuck):
    file = process(
        [START, split, WORK, element("parallelGateway", "j"), END], "s>g g>w g>j w>j j>e"
    )
    assert found(file) == [("error", "dead-end", each) for each in stuck]


def test_an_implicit_end_is_a_warning_and_a_compensation_is_none():
    undo = [boundary("w", "compensate"), element("task", "undo", isForCompensation="true")]
    assert found(process([START, WORK, *undo], "s>w")) == [("warning", "dead-end", "w")]
    assert found(process([START, CHOICE], "s>g")) == [("error", "dead-end", "g")]


@pytest.mark.parametrize("encoding", ["ISO-8859-1", "UTF-16", "windows-1252", "UTF-8"])
def test_each_encoding_prefix_and_process(encoding):
    text = (
        process(*looping(element("task", "w", name="Prüfen")))
        .replace("<b:", "<")
        .replace("</b:", "</")
    )
    first = '<process id="other"><startEvent id="x"/></process><process id="p"'
    text = text.replace("xmlns:b", "xmlns").replace('<process id="p"', first)
    findings = checked(
        f'<?xml version="1.0" encoding="{encoding}"?>{text}'.encode(encoding)
    ).report.findings
    assert [each.step for each in findings] == ["x", "g"] and "Prüfen" in findings[1].message


@pytest.mark.parametrize(
    ("call", "severities"),
    [
        (element("callActivity", "c", calledElement="p"), ["error"]),
        (
            element(
                "callActivity",
                "c",
                '<b:extensionElements><b:calledElement processId="p"/></b:extensionElements>',
            ),
            ["error"],
        ),
        (element("callActivity", "c", calledElement="another"), []),
    ],
)
def test_a_process_that_calls_itself(call, severities):
    assert found(process([START, call, END], "s>c c>e")) == [
        (each, "unbounded-loop", "c") for each in severities
    ]
