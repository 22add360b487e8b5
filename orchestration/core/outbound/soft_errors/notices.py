"""Tells a service's refusal from text that merely talks about failure."""

import re

from orchestration.core.outbound.soft_errors import phrases
from orchestration.core.outbound.soft_errors.phrases import any_of

_LONGEST_NOTICE = 600
_TERSE_WORDS = 6
_SENTENCE_END = re.compile(r"(?<=[.!?])\s")

_OPENS_WITH_FAILURE = any_of(
    r"(?:\w+ )?(?:error|err|exception|fatal|failed|failure|fail|nok|ko)\]?(?: ?#?-?\d+)? ?[:|;=(-]",
    r"\[(?:error|fail)\]|-?err\b|error(?: \d|,| while| \w+ing (?:the|a|to|your|data)\b)",
    r"(?:erreur|fehler|erro|errore|ошибка|错误|エラー|오류) ?[:\uff1a]",
    r"(?:http\S* )?[45]\d\d\W{1,3}(?:bad|unauth|forbid|not |too many|internal|service|gateway)",
    r"(?:api )?(?:rate limit (?:exceeded|reached)|too many requests)[.!:,;]",
    r"service (?:temporarily )?unavailable[.!:,;]",
)
_OPENS_WITH_REFUSAL = any_of(
    r"(?:(?:sorry|oops|unfortunately)\W+)?(?:we |i )?(?:are |were |am |was )?"
    r"(?:unable to|could not|cannot|failed to) (?:process|find|connect|reach|retrieve|fetch|load"
    r"|parse|complete|get|read|open|resolve|locate|handle|send|create|save|auth|verify|access"
    r"|obtain|provide|determine|geocode|decode|update|delete|execute|generate|validate|serve|post)",
    r"invalid \w|missing (?:required|param|api|field|arg)",
    r"you (?:do not have|are not|must|have exc)",
    r"an? (?:\w+ ){0,2}error (?:has )?occurred",
    r"something went wrong|there was an? (?:error|problem)",
    r"(?:sorry|oops)\b.{0,80}(?:have no|no \w+ for|wrong|unavailable|too many)|no such \w",
    r"no (?:route|handler|endpoint) (?:matched|found|for)",
    r"(?:sorry|oops)\b.{0,80}not (?:available|found|supported|have|exist|recogni|allowed|valid)",
    r"no (?:\w+ ){0,2}(?:data|forecast|information) (?:is )?available|please (?:log|sign) ?in",
    r"(?:unknown|unsupported|unrecogni[sz]ed) \w+(?:$|[:;,.]| \S+$)|(?:access|permission) denied",
    r"your (?:free )?(?:trial|subscription|plan) has (?:expired|ended)|.{1,60} not supported\W*$",
)
_ABOUT_THE_CALL = any_of(
    r"\b(?:api|requests?|servers?|service|upstream|gateway|backend|endpoint|database|system)\b",
    r"\b(?:key|token|credentials?|param(?:eter)?s?|query|quota|plan|session|authentication)\b",
    r"\b(?:calls?|calling|provider|connection|your (?:ip|account)|credits?|subscription)\b",
    r"try again|retry|rate limit|temporarily (?:unav|unable|down|blocked)",
    r"\bwe(?: are|'re)\b|for maintenance",
    r"servi[cçdz]|serveur|dienst|anfrage|requête|solicitud|requisi|erneut|réessay|inténtel|intente",
    "tente|riprova|сервер|сервис|запрос|попробуйте|服务|系统|请求|重试|再试",
    "サーバ|サービス|お試し|メンテナンス中|서버|서비스|요청|다시 시도",
)
_TERSE_FAILURE = any_of(
    r"timed out|time ?out\W*$|\b(?:error|failed|failure|fail|busy|throttled|forbidden)\W*$",
    r"not (?:found|allowed|available|supported|authori)|unauthori[sz]ed|unavailable|exceeded",
    r"is (?:required|invalid|missing)|not exist|slow down",
    r"^bad ?(?:auth|key)|^maintenance( mode)?\W*$",
    r"inválid|invalide|ungültig|verweigert|denegado|no encontrad|introuvable|nicht gefunden",
    "不存在|无效|失败|参数错误|エラーが発生|오류가 발생|неверн|не найден",
)
_DATA_IS_MISSING = any_of(
    r"\b(?:data|forecasts?|weather|information|rates|quotes?|prices)\b.{0,40}"
    r"(?:not available|unavailable|not supported|could not be|only available)"
)
_HARMLESS = any_of(
    r"\b(?:no|0|zero|without(?: any)?) (?:\w+ )?(?:errors?|fail\w+|timeouts?|exceptions?|outages?)",
    r"\b(?:errors?|fail\w+|timeouts?) ?[:=] ?(?:0|none|null|false)\b",
    r"\b(?:timeout|rate limit)s? ?(?:[:=]|is|of|set to) ?\d+\S*",
)
_REPORT = any_of(
    r"\d+ (?:\w+ )?(?:passed|failed|errors|failures|warnings|succeeded|skipped)\b",
    r"^\W?\d{4}-\d\d-\d\d|^\W?\d\d:\d\d|^\w{3} +\d+ \d\d:|^[#*]|^(?:subject|from|tip|note to)\b",
    r"\b(?:resolved|restored|recovered|fixed|operational|successfully|back online)\b",
    r"(?<!no )\bhealthy\b",
    r"\b(?:said|says|reported|reports|wrote|means|refers to|how to|why)\b|\bmy (?!sql)",
    r"^(?:if|when|to|use|the customer|customer|ticket|fix|add|fixes|never|always)\b",
    r"\b\d[\d,]* (?:out )?of (?:your )?\d",
    r"^[\w ]{1,30}(?::| is) (?:an?|the) (?!error|internal)\w+ (?:on|of|that|which|in)\b",
    r"(?:being|still) (?:process|generat|prepar|running)|in progress\W*$|^user agent:",
    r"\b(?:queued|requeued|scheduled) for\b|^(?:welcome|hello|hi|dear)\b",
    r"\b(?:occurs|happens|is caused|is returned|is raised|indicates)\b|^\W?(?:info|debug|warn)\b",
    r"^(?:ok|pass|success|accepted|queued|done|saved|created|updated|deleted|sent)\b",
    r"^(?:the |last )?(?:job|build|task|test|run|pipeline|backup|deploy\w*|flight|order #?\d+)\b",
    r"\b(?:will be|is scheduled|scheduled for|planned for|remaining)\b"
    r"(?! back| right| avail| reset)",
    r"\b(?:has been|was|were) (?:updated|created|saved|sent|deleted|received|queued|logged|set)\b",
    r"\b(?:updated|saved|enabled|scheduled|recorded|logged|complete|completed|cleared)\W*$",
)
_IDENTIFIER = re.compile(r"(?!err)(?=.*[\d/.]\w)[\w./@-]+", re.IGNORECASE)
_CONDITION = re.compile(r"\b(?:if|when|whenever|unless|in case)\b[^.]*")
_CRASH = re.compile(
    r"Traceback \(most recent call last\)|(?:PHP )?(?:Fatal|Parse) error ?:|Exception in thread"
    r"|(?:\w+\.){1,8}\w+(?:Exception|Error)\b"
)


def is_notice(text: str) -> bool:
    """Whether the text, standing where data should be, says that the call failed."""
    if is_crash(text):
        return True
    if len(text) > _LONGEST_NOTICE or text.count("\n") > 4:
        return False
    if _IDENTIFIER.fullmatch(text):
        return False
    words = _HARMLESS.sub("fine", phrases.plain(text))
    if _OPENS_WITH_FAILURE.match(words):
        return True
    if _REPORT.search(words) or phrases.NOTHING_MATCHED.search(words):
        return False
    if _OPENS_WITH_REFUSAL.match(words) or _DATA_IS_MISSING.search(words):
        return True
    opening = _CONDITION.sub("", " ".join(_SENTENCE_END.split(words)[:2]))
    if phrases.RATE_LIMIT.search(opening) or phrases.NO_CREDIT.search(opening):
        return bool(_ABOUT_THE_CALL.search(words)) or _is_terse(opening)
    if _is_terse(opening) and _TERSE_FAILURE.search(opening):
        return True
    return complains(opening) and bool(_ABOUT_THE_CALL.search(opening))


def is_crash(text: str) -> bool:
    return bool(_CRASH.match(text[: phrases.READ_LENGTH]))


def names_the_call(text: str) -> bool:
    """A notice that is plainly about the request or the service."""
    return is_notice(text) and bool(_ABOUT_THE_CALL.search(phrases.plain(text)))


def complains(words: str) -> bool:
    """Whether any failure is named. Too loose to use unless the structure points the same way."""
    words = _HARMLESS.sub("fine", words)
    return any(
        pattern.search(words)
        for pattern in (
            phrases.FAILURE,
            phrases.BAD_REQUEST,
            phrases.PASSING_FAULT,
            phrases.RATE_LIMIT,
            phrases.NO_CREDIT,
        )
    )


def _is_terse(words: str) -> bool:
    return words.count(" ") < _TERSE_WORDS and len(words) <= 60
