import random
from contextlib import suppress
from datetime import UTC, datetime

import pytest

from orchestration.core.actors import ENGINE
from orchestration.core.errors import Invalid
from workflows.planner import rules
from workflows.planner.rules import vocabulary
from workflows.planner.tools.toolbox import toolbox_of

NOW = datetime(2030, 3, 4, 9, tzinfo=UTC)


@pytest.fixture
def plan(ops):
    toolbox = toolbox_of(ENGINE)
    return lambda question: rules.decompose(question, toolbox, NOW)


def words_of(args):
    named = [*args.get("filters", {}).values(), *filter(None, [args.get("period")])]
    return " ".join(map(str, named if "kind" in args else args.values()))


def looked_up(steps):
    return "; ".join(words_of(each.args) for each in steps if each.tool != "calculate")


@pytest.mark.parametrize(
    ("question", "calls"),
    [
        ("Seoul weather, yesterday vs today", "Seoul yesterday; Seoul today"),
        ("What's the weather like in New York tomorrow?", "New York tomorrow"),
        ("Is it warmer in Seoul or Busan today?", "Seoul today high; Busan today high"),
        ("weather in Seoul, Busan and Jeju", "Seoul today; Busan today; Jeju today"),
        ("weather: Paris, France vs Paris, Texas", "Paris, France today; Paris, Texas today"),
        ("weather in Seoul yesterday vs Busan today", "Seoul yesterday; Busan today"),
        ("Seoul weather today and Busan weather", "Seoul today; Busan today"),
        ("weather in Seoul, Seoul and Seoul", "Seoul today"),
        ("Seoul's forecast on Friday", "Seoul coming friday"),
        ("How much rain did Isle of Man get on Friday?", "Isle of Man friday rain"),
        ("weather in Mexico City and São Paulo", "Mexico City today; São Paulo today"),
        ("Split weather", "Split today"),
        ("weather in Hot Springs", "Hot Springs today"),
        ("오키나와보다 부산이 더 추워?", "오키나와 today high; 부산 today high"),
        ("weather in St. Louis", "St. Louis today"),
        ("Seoul weather today, then Busan", "Seoul today; Busan today"),
        ("low in Oslo from March 1 to March 2", "Oslo 2030-03-01 low; Oslo 2030-03-02 low"),
        ("서울 어제랑 오늘 날씨 비교해줘", "서울 yesterday; 서울 today"),
        ("어제 오늘 서울 날씨", "서울 yesterday; 서울 today"),
        ("서울과 부산의 내일 날씨 어때?", "서울 tomorrow; 부산 tomorrow"),
        ("서울, 대구, 인천 날씨 알려줘", "서울 today; 대구 today; 인천 today"),
        ("하노이랑 도하 기온 비교", "하노이 today; 도하 today"),
        ("오키나와 날씨", "오키나와 today"),
        ("도쿄와 오사카 날씨는?", "도쿄 today; 오사카 today"),
        ("서울날씨 그저께보다 오늘이 더워?", "서울 2 days ago high; 서울 today high"),
        ("failed runs and open incidents today", "failed today; open today"),
        ("failed runs today and open incidents", "failed today; open"),
        ("failed runs yesterday vs succeeded today", "failed yesterday; succeeded today"),
        ("cancelled runs and orders today", "cancelled today; cancelled today"),
        ("resolved incidents and runs", "resolved; "),
        ("change in failed runs from yesterday to today", "failed yesterday; failed today"),
        ("search the web for EUR {{ rate }}", 'EUR {{ "{{" }} rate }}'),
        ("환율 검색해줘", "환율"),
    ],
)
def test_what_is_looked_up(plan, question, calls):
    assert looked_up(plan(question)) == calls


def test_two_things_on_two_days_are_two_comparisons(plan):
    steps = plan("failed and succeeded runs, yesterday and today")
    assert [step.needs for step in steps] == [[], [], [], [], ["s1", "s2"], ["s3", "s4"]]


@pytest.mark.parametrize(
    "question",
    [
        "count failed runs, then double it, then notify ops",
        "실패한 실행 세고 2 곱해줘 그 다음 ops 팀에 알려줘",
    ],
)
def test_a_chain_passes_its_figure_on(plan, question):
    _, doubled, notice = plan(question)
    assert doubled.args == {"expression": "{{ steps.s1.value }} * 2"}
    assert (notice.tool, notice.args["team"], notice.needs) == ("notify", "ops", ["s2"])


def test_then_keeps_the_order_and_the_subject(plan):
    count, listing = plan("How many runs failed today? Then list them.")
    assert (listing.args, listing.needs) == (count.args | {"top": 10}, ["s1"])


@pytest.mark.parametrize(
    ("question", "expression"),
    [
        ("what is 12 times 7?", "12 * 7"),
        ("15% of 1,200", "15/ 100 * 1200"),
        ("3 더하기 4는?", "3 + 4"),
    ],
)
def test_a_sum(plan, question, expression):
    assert plan(question)[0].args == {"expression": expression}


@pytest.mark.parametrize(
    ("question", "said"),
    [
        ("How many runs failed, but not today?", "“but”"),
        ("failed runs not today", "“not today”"),
        ("failed runs started by alice", "“alice”"),
        ("failed runs by Friday", "“by Friday”"),
        ("How many runs were waiting yesterday?", "not which were"),
        ("How many runs will fail?", "not what will"),
        ("failed runs tomorrow", "yet to come"),
        ("How much did the runs cost?", "no such amount"),
        ("average time to approve an order", "not that part"),
        ("runs by team by status", "group by one thing"),
        ("urgent or overdue incidents", "can overlap"),
        ("total buys", "“the number of”"),
        ("my open incidents", "“my”"),
        ("orders around 500", "“around 500”"),
        ("failed runs on 03/04", "“03/04”"),
        ("failed runs before lunch", "“lunch”"),
        ("rainfall of failed runs", "“rainfall” means for runs"),
        ("expired runs", "“expired” means for runs"),
        ("compare failed runs", "two figures"),
        ("How is the weather?", "which place"),
        ("weather in Seoul in January", "1 to 20 days"),
        ("weather in " + ", ".join(f"Town{'a' * n}" for n in range(21)), "more than the 20"),
        ("approve order 12", "not “approve” them"),
        ("how many?", "what that is about"),
        ("실패하지 않은 실행", "않은"),
    ],
)
def test_what_is_not_understood_is_refused_and_never_dropped(plan, question, said):
    with pytest.raises(Invalid, match=said):
        plan(question)


def test_no_jumble_of_known_words_raises_anything_else(plan):
    words = [each.split("|")[0].rstrip("?") for each in vocabulary.VOCABULARY["words"].values()]
    words += ["runs", "orders", "by", "top 3", "over 5", "p95", "ops"] * 4
    words += [
        "today",
        "now",
        "last week",
        "Feb 30",
        "then",
        "Seoul",
        "서울",
        "3",
        "?",
        "{{",
        "İ",
        ",",
    ] * 3
    chance, planned = random.Random(8), 0
    for _ in range(600):
        with suppress(Invalid):
            planned += bool(
                plan(
                    chance.choice([" ", " ", ""]).join(
                        chance.choices(words, k=chance.randint(1, 5))
                    )
                )
            )
    assert planned
