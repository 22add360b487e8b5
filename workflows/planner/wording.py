"""The phrases from which a plan's answer is written, in English and in Korean."""

import re
from datetime import timedelta
from decimal import ROUND_HALF_UP, Decimal

from orchestration.core.records.selection import EXACT
from orchestration.core.util.durations import format_duration
from orchestration.core.util.exact_json import as_key

_PHRASES = {
    "cannot": ("I can't plan that. {why}", "그 질문은 계획할 수 없습니다. {why}"),
    "tools": ("The tools that you can use:", "사용할 수 있는 도구:"),
    "example": ("For example: “{text}”", "예: “{text}”"),
    "difference": ("Difference", "차이"),
    "total": ("Total", "합계"),
    "average": ("Average", "평균"),
    "share": ("Share of {of}", "{of}의 비율"),
    "calculate": ("Result", "계산 결과"),
    "higher": ("{high} is higher than {low}", "{high} 쪽이 {low}보다 높습니다"),
    "spread": ("{high} is highest, and {low} lowest", "최고는 {high}, 최저는 {low}"),
    "same": ("they are the same", "같습니다"),
    "by_zero": ("none, because it divides by zero", "0으로 나누므로 값이 없습니다"),
    "from": ("{id}, from {ids}", "{id}, 출처: {ids}"),
    "weather": ("Weather in {place}, {date}", "{place} 날씨, {date}"),
    "high": ("high {} °C", "최고 {} °C"),
    "low": ("low {} °C", "최저 {} °C"),
    "rain": ("rain {} mm", "강수량 {} mm"),
    "of_high": ("{}, by the day's high", "최고 기온 기준 {}"),
    "of_low": ("{}, by the day's low", "최저 기온 기준 {}"),
    "of_rain": ("{}, by the rain", "강수량 기준 {}"),
    "search": ("Web search for “{query}”", "“{query}” 웹 검색"),
    "pages": ("these pages, unverified", "검증되지 않은 검색 결과"),
    "understood": ("Understood as: {}.", "질문을 이렇게 이해했습니다: {}."),
    "find": ("Where {what} is", "{what}의 현재 상태"),
    "why": ("Why {what} stands where it does", "{what}의 현재 상태와 이유"),
    "found": ("{} found", "{}건"),
    "not_found": (
        "No run has that in its input or its `search` values, and nothing else has that id.",
        "`search` 값이나 id가 일치하는 항목이 없습니다.",
    ),
    "distinct_of": ("different values of {of} among {rows}", "{rows}의 서로 다른 {of} 수"),
    "sum_of": ("total {of} of {rows}", "{rows}의 {of} 합계"),
    "average_of": ("average {of} of {rows}", "{rows}의 {of} 평균"),
    "median_of": ("median {of} of {rows}", "{rows}의 {of} 중앙값"),
    "percentile_of": ("percentile {share} of the {of} of {rows}", "{rows}의 {of} {share} 백분위수"),
    "largest_of": ("largest {of} of {rows}", "{rows}의 {of} 최댓값"),
    "smallest_of": ("smallest {of} of {rows}", "{rows}의 {of} 최솟값"),
    "average_per": ("Average per {}", "{}별 평균"),
    "by": ("{}, by {}", "{}, {}별"),
    "highest": ("{}, top {}", "{}, 상위 {}"),
    "lowest": ("{}, lowest {}", "{}, 하위 {}"),
    "without": ("not {}", "{} 제외"),
    "ever": ("that were ever {}", "한 번이라도 {}"),
    "now": ("now", "현재"),
    "all": ("all", "전체"),
    "in_all": ("{} overall", "전체 {}"),
    "tied": ("{} tie at {}", "{}개 공동, {}"),
    "none": ("none", "없음"),
    "unknown": ("not known", "알 수 없음"),
    "each": ("see each", "항목별"),
    "blank": ("(none)", "(없음)"),
    "measured": ("{} measured", "대상 {}건"),
    "unmeasured": ("no {1} for {0}", "{}건은 {} 없음"),
    "more_groups": ("{} of {} groups", "그룹 {1}개 중 {0}개"),
    "newest": ("the newest {count}", "최근 {count}건"),
    "done": ("done", "완료"),
    "given": ("{value}, given by {who}", "{value} ({who} 님이 입력)"),
    "stood_in": (
        "{tool} failed ({error}), so this comes from {other}.",
        "{tool} 실패 ({error}). 대신 {other} 결과입니다.",
    ),
    "failed": ("{tool} failed ({error}).", "{tool} 실패 ({error})."),
    "missing": ("missing", "값 없음"),
    "not_done": ("not done", "실행되지 않음"),
    "lacks": ("It needs {what}, which is missing.", "필요한 {what} 값이 없습니다."),
    "skipped_by": ("{who} skipped it.", "{who} 님이 건너뛰었습니다."),
    "rejected_by": ("{who} rejected it.", "{who} 님이 거절했습니다."),
    "unapproved": ("Nobody approved it in time.", "기한 안에 승인되지 않았습니다."),
    "replaced": ("The plan went another way.", "다른 방법으로 다시 계획했습니다."),
    "not_run": ("It did not run.", "실행되지 않았습니다."),
    "in_doubt": ("not known", "알 수 없음"),
    "cut_off": (
        "It was stopped after it had been sent. Its run says whether it went through.",
        "전송 후 중단되었습니다. 반영 여부는 실행 기록에서 확인하세요.",
    ),
    "stopped": ("It was stopped before it was planned.", "계획하기 전에 중단되었습니다."),
}

_KOREAN = {
    "runs": "실행",
    "incidents": "인시던트",
    "orders": "주문",
    "negotiations": "협상",
    "positions": "포지션",
    "conversations": "대화",
    "status": "상태",
    "workflow": "워크플로",
    "step": "단계",
    "team": "팀",
    "cause": "원인",
    "day": "날짜",
    "amount": "금액",
    "duration": "소요 시간",
    "snoozed": "미뤄 둔 항목",
    "failed": "실패한",
    "succeeded": "성공한",
    "cancelled": "취소된",
    "running": "실행 중인",
    "waiting": "대기 중인",
    "blocked": "막힌",
    "retrying": "재시도 중인",
    "finished": "완료된",
    "unfinished": "미완료",
    "open": "미해결",
    "resolved": "해결된",
    "needs_review": "검토 필요",
    "unknown_outcome": "결과 불명",
    "approval": "승인",
    "escalation": "에스컬레이션",
    "pending": "승인 대기",
    "approved": "승인된",
    "executed": "체결된",
    "rejected": "거절된",
    "expired": "만료된",
    "buy": "매수",
    "sell": "매도",
    "awaiting_reply": "답변 대기",
    "completed": "완료된",
    "traded": "성사된",
    "no_deal": "결렬된",
    "started": "시작된",
    "opened": "발생한",
    "proposed": "제안된",
    "ended": "종료된",
    "changed": "변경된",
    "today": "오늘",
    "yesterday": "어제",
    "tomorrow": "내일",
    "2 days ago": "그저께",
    "in 2 days": "모레",
    "this week": "이번 주",
    "last week": "지난주",
    "this month": "이번 달",
    "last month": "지난달",
    "this year": "올해",
    "last year": "작년",
}
_KOREAN_UNITS = {"minute": "분", "hour": "시간", "day": "일", "week": "주"}


def is_korean(text: str) -> bool:
    return re.search("[가-힣]", text) is not None


def language_of(question: str) -> str:
    return "ko" if is_korean(question) else "en"


def say(language: str, phrase: str, *values: object, **named: object) -> str:
    return _PHRASES[phrase][language == "ko"].format(*values, **named)


def word_in(language: str, word: str) -> str:
    plain = word.replace("_", " ")
    return _KOREAN.get(word, plain) if language == "ko" else plain


def period_in(language: str, period: str) -> str:
    if language != "ko":
        return period
    if found := re.fullmatch(r"last ([0-9]+) (minute|hour|day|week)s?", period):
        return f"최근 {found[1]}{_KOREAN_UNITS[found[2]]}"
    if found := re.fullmatch(r"(since|before) (.+)", period):
        return f"{period_in(language, found[2])} {'이후' if found[1] == 'since' else '이전'}"
    parts = (_KOREAN.get(part, part) for part in period.split(" to "))
    return re.sub(r"([0-9]+) days ago", r"\1일 전", " ~ ".join(parts))


def _dollars(exact: Decimal) -> str:
    """To the cent. Under a dollar it keeps six digits, since a token can cost less than a cent."""
    if exact < 0:
        return f"-{_dollars(-exact)}"
    places = 2 if exact >= 1 else 5 - exact.adjusted()
    rounded = exact.quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP, EXACT)
    whole, _, cents = f"{rounded:,f}".rstrip("0").partition(".")
    return f"${whole}.{cents:0<2}" if cents else f"${whole}"


def with_unit(number: float, unit: str) -> str:
    """A figure as people write it, such as $1,600.50, 390.625 or 1m 30s."""
    exact = Decimal(as_key(number))
    if unit == "s":
        return f"{exact:f} s" if exact < 60 else format_duration(timedelta(seconds=float(exact)))
    if unit == "$":
        return _dollars(exact)
    return f"{exact:,f} {unit}".strip()
