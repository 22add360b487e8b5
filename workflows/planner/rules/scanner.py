"""Cuts a question's clause into the English and Korean phrases that the rules know."""

import re
from collections.abc import Collection, Iterator, Mapping
from datetime import date
from functools import cache
from typing import Any, NamedTuple

from workflows.planner.rules import times
from workflows.planner.wording import is_korean

SUBJECTS = {
    "runs": "runs?|executions?|workflow runs?|실행|런|워크플로우? 실행",
    "incidents": "incidents?|inbox items?|inbox|issues?|인시던트|사건|장애|이슈",
    "orders": "orders?|trades?|trade orders?|주문|거래",
    "negotiations": "negotiations?|협상",
    "weather": "weather|forecasts?|temperatures?|temps?|degrees|날씨|기온|온도|일기 예보",
}

# By the value of a record's argument. A phrase may stand under several, for different records.
CHOICES = {
    "failed": "failed|fails?|errored|unsuccessful|went wrong|ended in failure|실패한?|실패했",
    "succeeded": "succeeded|succeed|successful|successfully|passed|finished successfully|"
    "completed successfully|ended successfully|성공한?|성공했",
    "cancelled": "cancell?ed|cancel|취소된?|취소됐",
    "running": "running|in progress|실행 중|진행 중",
    "waiting": "waiting|대기 중|대기",
    "blocked": "blocked|stuck|막힌|막혀|차단된?",
    "retrying": "retrying|being retried|재시도 중",
    "finished": "finished|finish|completed?|ended|done|완료된?|완료됐|끝난|종료된?",
    "unfinished": "unfinished|not finished|active|incomplete|미완료된?",
    "open": "open|unresolved|not resolved|outstanding|active|ongoing|in progress|unfinished|"
    "열린|열려|미해결된?|진행 중",
    "resolved": "resolved?|closed?|해결된|해결한?|해결됐|닫힌",
    "needs_review": "needs? review|needing review|need a review|검토 필요|검토가 필요한",
    "unknown_outcome": "unknown outcomes?|결과 불명",
    "approval": "approval|waiting for approval|awaiting approval|승인 대기 중|승인 대기",
    "escalation": "escalation",
    "stall": "stall",
    "pending": "pending|waiting for approval|awaiting approval|pending approval|needs? approval|"
    "승인 대기 중|승인 대기|대기 중|대기|보류 중",
    "approved": "approved|승인된",
    "executed": "executed?|filled|체결된?|체결됐",
    "rejected": "rejected|reject|declined|turned down|거절된?|거부된?|반려된?",
    "expired": "expired?|만료된?",
    "buy": "buy|매수",
    "sell": "sell|매도",
    "initiating": "initiating",
    "awaiting_reply": "awaiting a reply|awaiting reply|waiting for a reply|답변 대기 중|답변 대기",
    "replying": "replying",
    "removing": "removing",
    "completed": "completed?|finished|finish|ended|closed|done|완료된?|완료됐|끝난|종료된?",
    "traded": "traded|ended in a trade|성사된?",
    "gifted": "gifted|ended in a gift",
    "redirected": "redirected",
    "unanswered": "unanswered|went unanswered|무응답",
    "opted_out": "opted out|수신 거부",
    "removed": "removed",
    "no_deal": "no deal|ended with no deal|결렬된?",
}

# Nouns that name a record and a choice at once.
NOUNS = {
    ("runs", "failed"): "failures",
    ("runs", "succeeded"): "successes",
    ("incidents", "approval"): "approvals|승인 요청",
    ("incidents", "escalation"): "escalations|에스컬레이션",
    ("incidents", "stall"): "stalls",
    ("orders", "buy"): "buys|purchases",
    ("orders", "sell"): "sells|sales",
}

MARKS = {
    ("begun", ""): "started|start|began|begun|created?|opened|raised|proposed?|new|launched|"
    "came in|시작된?|시작한|생성된?|발생한?|제안된?|새로운|새",
    ("workflows", ""): "workflows?|워크플로우?",
    ("measure", "high"): "highs?|max|maximum|hot|warm|cold|최고",
    ("measure", "low"): "lows?|min|minimum|최저",
    ("measure", "rain"): "rain|rainfall|rained|precipitation|강수량?|비",
    ("compare_measure", "high"): "warmer|hotter|colder|cooler|더워|더웠어|추워|추웠어|따뜻해",
    ("compare_measure", "rain"): "wetter|drier",
    ("intent", "count"): "how many|count|number|몇|몇 개|몇 건|개수|건수|횟수|수",
    ("intent", "list"): "list|show|display|which|what are|what were|latest|recent|most recent|"
    "newest|목록|리스트|보여|나열|어떤|최근",
    ("intent", "compare"): "compared?|comparison|difference|differ|change|more|fewer|less|higher|"
    "lower|up or down|비교|차이|더|많아|많았어|적어|늘었어|줄었어",
    ("intent", "total"): "total|sum|combined|together|altogether|합계|총|합쳐서?",
    ("intent", "average"): "average|mean|평균",
    ("intent", "share"): "percent|percentage|share|proportion|rate|%|비율|퍼센트",
    ("intent", "daily"): "per day|each day|by day|daily|day by day|a day|일별|날짜별|매일",
    ("share_of", "failed"): "failure rate|실패율",
    ("share_of", "succeeded"): "success rate|성공률",
    ("joint", "and"): "and|&|as well as|그리고|및",
    ("joint", "plus"): "or|plus|또는",
    ("joint", "versus"): r"vs\.?|versus|against|than|compared to|compared with|대비",
    ("joint", "comma"): ",|:|、",
    ("edge", "from"): "from",
    ("edge", "between"): "between",
    ("edge", "to"): "to|through|until|till|~",
    ("edge", "with"): "with",
    ("edge", "since"): "since",
    ("edge", "after"): "after",
    ("edge", "before"): "before",
    ("trailing", "since"): "이후|이래",
    ("trailing", "before"): "이전",
    ("filler", ""): "a|an|the|of|in|on|for|at|during|over|within|is|are|was|were|be|been|will|do|"
    "does|did|have|has|had|got|get|give|tell|find|check|see|know|want|need|like|would|can|could|"
    "please|you|me|we|us|our|i|it|them|those|there|that|what|how|how much|any|all|every|"
    "still|so far|as|"
    "status|state|kind|type|by status|per status|broken down by status|breakdown|team|account|"
    "happened|occurred|ran|marked|['\u2019]s|['\u2019]re|whats|about|also|day|city|"
    "알려|알고 싶어요?|말해|확인|조회|세어|해|줘|주세요|좀|어때|어땠어|어떤가요|얼마나?|뭐야|"
    "있어|있었어|있나요|있는|있습니까|개|건|전체|모든|상태별?|팀|동안|중|중에|"
    "어디|어느 쪽|언제|왔어",
}

# Korean that only follows another word. It is what may trail a place name, too.
ENDINGS = {
    ("joint", "and"): "이랑|랑|와|과|하고",
    ("joint", "plus"): "이나|거나",
    ("joint", "versus"): "보다",
    ("trailing", "since"): "부터",
    ("trailing", "to"): "까지",
    ("filler", ""): "은|는|이|가|을|를|의|에|에서|에는|도|들|인|된|한|로|으로|간|야|이야|요|예요|"
    "이에요|인가요|입니까|어|어요|나요|습니까|니|줄래|봐|하기|별",
}


UNKNOWN, FILLER = "unknown", "filler"
_WORD = re.compile(r"[A-Z][a-z]\.(?= )|[^\s,:?!、]+?(?=['\u2019]s\b|\.?(?:[\s,:?!、]|$))")
_GAP = re.compile(r"[\s?!.\"“”()]*")
_LIMIT = re.compile(
    rf"(?:last|latest|newest|top) {times.COUNT}|{times.COUNT} (?:latest|newest|most recent)|"
    r"(?:최근\s*)?([0-9]{1,4})\s*[개건]만?"
)
_LONGEST_PLACE = 20
_AFTER_A_CONSONANT, _AFTER_A_VOWEL = ("이랑", "과", "은", "을"), ("랑", "와", "는", "를")
_NEVER_AFTER_A_PLACE = ("의", "에", "하고", "보다", "날씨", "기온", "온도")


class Token(NamedTuple):
    kind: str
    value: Any
    text: str


@cache
def _phrases(*, endings: bool) -> list[tuple[re.Pattern[str], str, Any]]:
    choices: dict[str, list[str]] = {}
    for value, phrases in CHOICES.items():
        for phrase in phrases.split("|"):
            choices.setdefault(phrase, []).append(value)
    table: list[tuple[str, Any, str]] = [
        *(("subject", name, phrases) for name, phrases in SUBJECTS.items()),
        *(("choice", tuple(values), phrase) for phrase, values in choices.items()),
        *(("noun", meaning, phrases) for meaning, phrases in NOUNS.items()),
        *((*meaning, phrases) for meaning, phrases in MARKS.items()),
        *((*meaning, phrases) for meaning, phrases in ENDINGS.items() if endings),
    ]
    return [
        (re.compile(phrase.replace(" ", r"\s*" if is_korean(phrase) else r"[\s_-]+")), kind, value)
        for kind, value, phrases in table
        for phrase in phrases.split("|")
    ]


class Scanner:
    def __init__(
        self, text: str, names: Mapping[tuple[str, str], Collection[str]], today: date
    ) -> None:
        self.text, self.today = text, today
        # A long Korean word is tried from each of its syllables, which would be quadratic.
        self.seen: dict[tuple[int, bool], Token | None] = {}
        # Character by character, so that places in the two stay the same.
        self.folded = "".join(each.lower()[0] for each in text)
        self.names = [
            (name, where)
            for where, known in names.items()
            for name in known
            if name.lower() in self.folded
        ]

    def tokens(self) -> list[Token]:
        found: list[Token] = []
        at = self._past_gap(0)
        while at < len(self.text):
            tokens, at = self._known_word(at, is_rest=False) or self._unknown_word(at)
            found += tokens
            at = self._past_gap(at)
        return found

    def _past_gap(self, at: int) -> int:
        gap = _GAP.match(self.text, at)
        return gap.end() if gap else at

    def _known_word(self, at: int, *, is_rest: bool) -> tuple[list[Token], int] | None:
        """Korean runs several phrases together. Unless all of a word is known, none of it is."""
        tokens = []
        while token := self._longest(at, is_rest=is_rest):
            tokens.append(token)
            at, is_rest = at + len(token.text), True
            if not (token.text[-1].isalnum() and self.text[at : at + 1].isalnum()):
                return tokens, at
        return None

    def _longest(self, at: int, *, is_rest: bool) -> Token | None:
        if (at, is_rest) not in self.seen:
            self.seen[at, is_rest] = self._find_longest(at, is_rest=is_rest)
        return self.seen[at, is_rest]

    def _find_longest(self, at: int, *, is_rest: bool) -> Token | None:
        matches = [each for each in self._matches(at, is_rest) if self._ends_a_word(each[2])]
        if not matches:
            return None
        end = max(each[2] for each in matches)
        kind, value, _ = next(each for each in matches if each[2] == end)
        if kind in ("choice", "name"):  # it may mean one thing for runs, and another for orders
            value = tuple(v for k, values, e in matches if (k, e) == (kind, end) for v in values)
        return Token(kind, value, self.text[at:end])

    def _matches(self, at: int, is_rest: bool) -> Iterator[tuple[str, Any, int]]:
        for pattern, read in times.PATTERNS:
            if found := re.compile(pattern).match(self.folded, at):
                yield "period", read(found, self.today), found.end()
        if found := _LIMIT.match(self.folded, at):
            yield "limit", times.number(next(filter(None, found.groups()))), found.end()
        for phrase, kind, value in _phrases(endings=is_rest):
            if found := phrase.match(self.folded, at):
                yield kind, value, found.end()
        for name, where in self.names:
            if self.folded.startswith(name.lower(), at):
                yield "name", [(*where, name)], at + len(name)

    def _ends_a_word(self, end: int) -> bool:
        return not re.fullmatch(r"[a-z0-9][a-z0-9_\u00c0-\u024f]", self.folded[end - 1 : end + 1])

    def _unknown_word(self, at: int) -> tuple[list[Token], int]:
        found = _WORD.match(self.text, at)
        end = found.end() if found else at + 1
        for cut in range(at + 2, min(end, at + _LONGEST_PLACE)):
            rest = self._known_word(cut, is_rest=True) if is_korean(self.text[cut]) else None
            if rest and self._may_follow_a_place(cut, *rest):
                return [Token(UNKNOWN, None, self.text[at:cut]), *rest[0]], rest[1]
        return [Token(UNKNOWN, None, self.text[at:end])], end

    def _may_follow_a_place(self, cut: int, rest: list[Token], end: int) -> bool:
        """Tells the particle in 서울과 from the last syllable of 오키나와."""
        last, first = self.text[cut - 1], rest[0]
        closed = is_korean(last) and (ord(last) - 0xAC00) % 28 > 0
        fitting = _AFTER_A_CONSONANT if closed else _AFTER_A_VOWEL
        if first.text == "이" and closed:
            return len(rest) == 1 and not self.text[cut + 1 : cut + 2].isalnum()
        if first.text == "와" and not closed:
            following = self._known_word(self._past_gap(end), is_rest=False)
            return following is None or following[0][0].kind == "period"
        anywhere = first.text.startswith(_NEVER_AFTER_A_PLACE) or first.kind == "period"
        return anywhere or first.text in fitting or not is_korean(last)
