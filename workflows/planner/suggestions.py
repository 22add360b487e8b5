"""Questions that an asker's tools can answer."""

from workflows.planner.steps import PLACEHOLDER
from workflows.planner.tools.toolbox import Toolbox

_BY_TOOL = {
    "count_runs": [
        "Compare failed runs yesterday vs today",
        "What percentage of runs succeeded in the last 7 days?",
        "어제와 오늘 실패한 실행 비교해줘",
    ],
    "list_incidents": ["List the open incidents"],
    "count_orders": ["How many orders are pending, executed and rejected?"],
    "count_negotiations": ["Count the negotiations started this week, then divide by 7"],
    "get_weather": ["Seoul weather, yesterday vs today", "서울 어제랑 오늘 날씨 비교해줘"],
}


def suggest(toolbox: Toolbox, language: str = "") -> list[str]:
    """With a language, only those in it."""
    usable = toolbox.usable
    found = [text for tool, texts in _BY_TOOL.items() if tool in usable for text in texts]
    found += [
        phrase
        for tool in usable.values()
        if tool.spec and not tool.spec.writes
        for phrase in tool.spec.phrases[:1]
        if not PLACEHOLDER.search(phrase)
    ]
    return [text for text in found if not language or text.isascii() == (language == "en")]
