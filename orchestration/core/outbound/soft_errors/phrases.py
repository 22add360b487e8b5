"""The phrases in which services say what went wrong. They match the output of `plain`."""

import re

# Bounds the work of every pattern; a service gives its reason early.
READ_LENGTH = 1500

_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|_|(?<=\w)-(?=[a-zA-Z])")
_ADDRESS = re.compile(r"https?://\S+")


def plain(text: str) -> str:
    """Lower-case words, so that RATE_LIMITED, RateLimited and rate-limited read alike."""
    words = _WORD_BREAK.sub(" ", _ADDRESS.sub("", text[:READ_LENGTH]))
    words = words.lower().replace("\u2019", "'").replace("can't", "cannot").replace("n't", " not")
    return " ".join(words.split())


def any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


NO_CREDIT = any_of(
    r"insufficient (?:\w+ )?(?:quota|credits?)\b(?! (?:limit|score|history|line))",
    r"\b(?:out of|no|not enough|not have enough|used all(?: of)?(?: your)?) "
    r"(?:more |remaining )?(?:api |sms |prepaid )?credits?\b(?! (?:card|note|history|score))",
    r"credits? (?:\w+ ){0,3}(?:too low|exhausted|depleted|used up|run out|insufficient|exceeded)",
    r"(?:requires|purchase|buy|add) (?:more|additional) credits",
    r"exceeded your current quota|billing (?:hard limit|\w{0,4} ?not (?:been )?(?:active|enabled))",
    r"enable billing|(?:spend|spending|billing) (?:limit|cap)\b.{0,20}(?:reached|exceeded)",
    r"monthly\b.{0,40}(?:quota|limit|allowance|volume|credits).{0,40}(?:reach|exceed|used|exhaust)",
    r"(?:reach|exceed|used|exhaust).{0,40}\bmonthly\b.{0,30}(?:quota|limit|allowance|volume)",
    r"(?:quota|allowance).{0,30}(?:this|the|current) (?:month|billing)|usage limit reached",
    r"your (?:\w+ )?(?:subscription|trial|plan) (?:has |is )?(?:expired|ended|lapsed|past due)",
    r"(?:suspended|disabled|paused).{0,30}(?:non ?payment|unpaid|overdue|billing)",
    r"(?:balance|funds).{0,60}(?:top up|recharge)|quota finished",
    "欠费|额度已用|额度不足|크레딧.{0,4}부족",
)
# Money that belongs to a payer or to one transfer, not to our account with the provider.
SOMEONE_ELSES_MONEY = any_of(
    r"\bcard\b|declin|customer|payer|buyer|cardholder|wallet|withdraw|transfer|margin|recipient"
)

RATE_LIMIT = any_of(
    r"rate ?limit|too many (?:\w+ )?(?:requests|calls|queries|visits|hits)|throttl|slow down",
    r"(?:calls?|requests?|queries|quota|limit|credits)\b.{0,30}"
    r"(?:per |/ ?|an? |each |current |this )(?:\d+ )?(?:sec|min|hour|day)",
    r"(?:request|call|query|api|hourly|daily|minute|second|qps|concurrency) (?:limit|quota)s? "
    r"(?:\w+ ){0,4}(?:exceeded|reached|hit)",
    r"(?:exceeded|reached|hit) (?:\w+ ){0,3}(?:hourly|daily|request|call) (?:\w+ )?(?:limit|quota)",
    r"over query limit|(?:call|request) frequency|too (?:frequent|fast|quickly|often)|flood wait",
    r"rate exceeded|freq out of limit|too much request|doing that too much|limit control",
    r"qps\b.{0,20}exceed|over (?:the |your )?(?:request|call) limit|spike arrest",
    r"demasiadas (?:solicitudes|peticiones)|trop de (?:requêtes|demandes)|zu viele anfragen",
    r"muitas (?:requisições|solicitações)|troppe richieste|te veel (?:verzoeken|aanvragen)",
    r"l[ií]mite de (?:solicitudes|peticiones|requisições|requêtes)|zbyt wiele|çok fazla istek",
    "слишком много запросов|лимит запросов|频繁|頻繁|限流|频率|流控",
    "リクエストが多すぎ|リクエスト数|レート制限|요청이 너무 많|너무 많은 요청|요청 한도",
)

PASSING_FAULT = any_of(
    r"timed? ?out|deadline exceeded|took too long",
    r"(?:not|no) respon(?:d|se)|not answer|execution time",
    r"temporar|transient|momentarily|maintenance|overload|\bbusy\b|(?:at|over) capacity",
    r"(?:service|server|system|backend|upstream|api|database|gateway|site|provider|engine|model)"
    r"s?\W{1,2}(?:\w+ ){0,2}(?:unavailable|down\b|offline|unreachable|restarting|starting)",
    r"(?:service|server|system|backend|upstream) (?:is )?not (?:available|ready)(?! (?:in|for|on))",
    r"(?:currently|presently) (?:unavailable|loading)",
    r"(?:available|request) (?:right now|at the mo)",
    r"bad gateway|no healthy upstream|upstream (?:connect|error)|deadlock|lock wait|max ?lag",
    r"(?:again|retry|back|wait|resets?)\b.{0,25}"
    r"(?:later|shortly|soon|tomorrow|moment|second|minute|\bin \d|after \d|a while|a bit)",
    r"connection (?:\w+ ){0,3}(?:refused|reset|lost|closed|failed|error|exhausted|aborted)",
    r"(?:not|unable to|failed to|error) (?:connect|reach|establish)\b",
    r"lost connection|socket hang up",
    r"econn(?:reset|refused)|etimedout|network error|too many (?:connections|clients)",
    r"(?:high|heavy) (?:load|traffic|demand|volume)",
    r"warming up|resource exhausted|queue (?:is )?full",
    r"technical difficult|be right back|database is locked|unable to lock|rejected execution",
    r"unprocessed (?:items|keys)|throughput exceeded|try later",
    r"\btryagain\b|\boutage\b|pool (?:\w+ )?exhausted|\bmaxlag",
    r"(?:having|experiencing) (?:\w+ )?(?:trouble|problems|issues|difficult)|locked by another",
    r"not (?:yet )?ready|being (?:rebuilt|upgraded|restarted)|(?:empty|no) reply from",
    r"read only mode|momentan[eé]|vorläufig|unable to serve|node is (?:behind|syncing)",
    r"surcharg|sobrecarg|sovraccaric|quelques (?:minutes|instants)|unos minutos|alguns minutos",
    r"más tarde|mais tarde|plus tard|ultérieurement|später|più tardi|later opnieuw|później",
    r"mantenimiento|manutenção|manutenzione|wartung|onderhoud|vorübergehend|temporair|tijdelijk",
    r"überlastet|zeitüberschreitung|tiempo de espera|tempo limite|daha sonra|coba lagi|thử lại sau",
    r"servi\w+ (?:\w+ )?(?:no disponible|indispon|non disponibile|nicht verfügbar|ocupado|occupé)",
    "позже|временно|перегружен|технические работы|время ожидания|сервис недоступен",
    "繁忙|稍后|稍後|稍候|超时|逾時|维护|維護|暂时|暂不可用|服务不可用",
    "しばらく|メンテナンス|タイムアウト|混雑|混み合|一時的|時間をおいて",
    "잠시 후|혼잡|점검|일시적|시간 ?초과|لاحق",
)

# These suggest a passing fault only when nothing blames the request.
VAGUE_FAULT = any_of(
    r"internal\b|(?:server|system|backend|database|unknown|unexpected|gateway|fatal) (?:error|exc)",
    r"server (?:fault|failure)|something went wrong",
    r"try again|retry|\bunavailable\b|on our (?:end|side)",
    r"(?::|^)(?:server|receiver)\b|(?<![\w.-])(?:50[0234]|52[0-9]|408|-32603)(?![\w.])",
    r"erro(?:r|re)? interno|erreur interne|interner|внутренняя",
    "系统(?:错误|异常)|内部|服务器?(?:错误|异常)|重试|서버 오류|내부|サーバーエラー",
)

BAD_REQUEST = any_of(
    r"invalid|not valid|malformed|missing|(?:is|are|key|token|authentication) required",
    r"must (?:be|not|have|provide)|incorrect",
    r"unauthori[sz]ed|unauthenticated|not (?:auth|allowed|permitted|supported|enabled|recogni)",
    r"forbidden|denied|expired|not found|not exist|no such|unsupported",
    r"unknown (?!error|exception)\w|too (?:long|large|short|big)|bad request",
    r"insufficient|illegal|exceeds|no longer (?:available|supported|valid)|not processed",
    r"(?:api|version|endpoint|key|token|account) (?:has been|is) (?:retired|suspended|disabled)",
    r"authentication (?:failed|error|failure)|not (?:be )?(?:find|found|parse)|\bwrong \w",
    r"not (?:provided|supplied|specified|configured|registered|subscribed)|not have access",
    r"premium (?:endpoint|feature)|only available (?:to|on|for)",
    r"requires? an? (?:paid|premium|valid)",
    r"inválid|invalide|ungültig|non valid|ongeldig|nieprawidłow|geçersiz|tidak valid|không hợp lệ",
    r"no encontrad|não encontrad|introuvable|nicht gefunden|non trovat|niet gevonden|fehlt",
    r"denegado|negado|refusé|verweigert|no autorizado|não autorizado|non autorisé|obligatori",
    "неверн|не найден|запрещ|недопустим",
    "некорректн|无效|不存在|不合法|缺少|过期|参数错误|不能为空|禁用",
    "無効|不正|見つかりません|存在しません|必須|유효하지|잘못된|찾을 수 없|필수|권한|등록되지|만료",
)

# These blame the request in a failure, but are as common in a confirmation.
VAGUE_BLAME = any_of(
    r"required|permission|revoked|already|duplicate|declined|validation|syntax|deprecated",
    r"discontinued|no longer|suspended",
)

# Outranks the words of a passing fault: "timeout must be a number" is not a timeout.
LASTING_FAULT = any_of(
    r"(?:invalid|unknown|missing|unsupported|unrecogni\w+) "
    r"(?:\w+:? ){0,3}\W?(?:timeout|rate limit)",
    r"(?:timeout|rate limit)\W? (?:\w+ )?(?:must|should|is required|is invalid)",
    r"permanently|do not retry|not retr[yi]able|non retr[yi]able|over daily limit",
    r"(?:session|token) (?:has )?(?:timed ?out|expired)|(?:log|sign) ?in again",
    r"(?:type|key|value|reference|syntax|attribute|import module) error\b|null pointer",
    r"undefined (?:function|method|variable|index)",
)

FAILURE = any_of(
    r"\berr(?:or)?\b|\bfail(?:ed|ure|s)?\b|exception|\bfault\b|cannot|could not|unable to",
    r"\bnot ?ok\b|rejected|refused|exceeded|not available|unavailable|went wrong|\bblocked\b",
    r"\berro(?:re)?\b|erreur|fehler|\bfout\b|błąd|\bhata\b|\bgagal\b|lỗi|échec|fehlgeschlagen",
    "ошибка|не удалось|错误|錯誤|失败|异常|エラー|失敗|오류|실패|에러|خطأ",
)

SUCCESS = any_of(
    r"(?<!not )(?<!un)\b"
    r"(?:ok|okay|success\w*|succeeded|done|completed|accepted|approved|created)\b",
    r"(?<!not )\b(?:sent|saved|updated|queued|deleted|processed|received|submitted)\b",
    r"\bno errors?\b|normal|éxito|exitos|sucesso|succès|erfolgreich|успешно|成功|正常|성공|정상",
)

NOTHING_MATCHED = any_of(
    r"\b(?:no|zero|0) (?:\w+ )?(?:results?|match\w*|records?|rows|items|entries|transactions|hits)",
    r"\bno (?!such|data|route|api|user|account)\w+ found|\bno ?data(?: error)?$|暂无|无数据",
)
