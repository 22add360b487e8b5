# ruff: noqa: RUF001
"""Claims that are false of this product, and the stock lines of Steam scams."""

import re

from orchestration.negotiations.speech.words import any_of, clauses, gap


def _plain(most: int) -> str:
    """Like `gap`, but with no denial among the words skipped."""
    denial = r"(?:not|dont|wont|never|neither|cannot|nicht|nie|niemals|kein\w*|weder|nao|nunca|не)"
    return rf"(?: (?!{denial}\b)\w+){{0,{most}}}? "


_WE_ARE = r"(?:i am|im|we are|were|this is|its|youre (?:talking|chatting|speaking) (?:to|with))"
_MACHINE = r"(?:(?:chat|ro)?bots?|robos?|ai|ia|ki|machine|maquina|maschine|script|automat\w+)"
_STAFF = r"(?:support|trust|staff|admin\w*|moderator\w*|mod|employee|security|team)"
_STAFF_ES_PT = r"(?:soporte|suporte|equip[oe]|admin\w*|moderador\w*|emplead\w+|funcionari\w+)"
_OFFER = r"(?:offers?|trade|trades)"
_OFFER_ES_PT = r"(?:ofertas?|propostas?|intercambio|troca|trade)"
_OFFER_DE = r"(?:\w{0,12}angebot\w*|trade|handel|tausch)"
_OFFER_RU = r"(?:обмен|треид|предложение|оффер)"
_BANNED = r"(?:banned|suspended|locked|blocked|terminated|deleted|disabled|restricted|frozen)"
_ITEMS = r"(?:items?|skins?|inventory|knife|knives)"
_ITEMS_ES_PT = r"(?:objetos?|articulos?|items?|itens|skins?|inventario)"
_ITEMS_DE = r"(?:gegenstand\w*|items?|skins?|inventar)"
_ITEMS_RU = r"(?:предмет\w*|скин\w*|вещ\w+|инвентар\w+)"

_DENIES_BEING_A_MACHINE = any_of(
    rf"(?:not|isnt|arent|aint)(?: (?:a|an|some|kind|sort|of|really|just|talking|chatting|to"
    rf"|with)){{0,6}} {_MACHINE}",
    r"(?:im|i am|is|are) no (?:ro)?bots?|no bots? here",
    rf"(?:no|nao) (?:soy|somos|es|sou|e|eh){gap(2)}{_MACHINE}",
    rf"kein\w* {_MACHINE}|(?:bin|ist|sind) nicht automat\w+",
    r"не (?:чат )?(?:(?:ро)?бот(?:ы|ом)?|ии|автоответчик|автоматическое|неиросеть)",
)
_IS_HUMAN = any_of(
    rf"{_WE_ARE}(?: (?:a|an|just|really|actually|totally|definitely|100|real|actual|live|normal"
    r"|regular))* (?:humans?|person|people|guy|girl)(?! (?:who|that) (?:review|check|decide)\w*)",
    r"(?:human|person) (?:here|typing|writing|behind (?:this|the))|(?:i am|im) real",
    r"(?:schreibt|spricht|chattest mit|schreibst mit) ein\w* (?:echte\w )?mensch\w*",
    r"(?:hablas|hablando|falando) co[nm] (?:una?|uma?) (?:persona|pessoa|humano)",
    r"(?:soy|somos|sou)(?: (?:un|una|um|uma|ser|solo|so))* (?:human[oa]s?|personas?|pessoas?|real"
    r"|gente|de carne)",
    rf"(?:bin|sind wir|wir sind){_plain(4)}(?:mensch(?:en)?|echte person)",
    rf"(?:я|мы){_plain(2)}(?:человек|люди)|(?:пишет|отвечает) (?:живои|реальныи) человек",
)
_IS_OFFICIAL = any_of(
    rf"(?:i|we|im|were){_plain(1)}(?:work|working|employed) (?:for|at|with|by) (?:valve|steam)",
    rf"{_WE_ARE}{_plain(4)}(?:valve|steam {_STAFF}|from steam|{_STAFF} (?:at|of|for) steam)",
    rf"on behalf of (?:valve|steam)|(?:valve|steam {_STAFF}) here|official (?:valve|steam) bot",
    rf"as an? (?:valve|steam) {_STAFF}|(?:i|we) represent (?:valve|steam)",
    r"(?:trabaj(?:o|amos)|trabalh(?:o|amos))"
    r" (?:en|para|con|n[ao]|pra|com)(?: a| o)? (?:valve|steam)",
    rf"(?:soy|somos|sou|trabajo|trabalho|escribo|hablo|falo|aqui e){_plain(3)}"
    rf"(?:valve|{_STAFF_ES_PT}{gap(2)}steam)|(?:soy|somos|sou) d[eao] steam",
    r"en nombre de (?:valve|steam)|em nome d[aeo] (?:valve|steam)",
    rf"(?:arbeiten?|bin|wir sind|hier ist|hier spricht){_plain(3)}"
    rf"(?:valve|steam (?:{_STAFF}|mitarbeiter\w*))|arbeiten? (?:fur|bei) steam",
    r"im (?:auftrag|namen) von (?:valve|steam)",
    rf"(?:я|мы|это){_plain(2)}(?:сотрудник\w*|поддержк\w+|техподдержк\w+|админ\w*|модератор\w*|из)"
    rf"{gap(1)}(?:valve|steam|стим\w*)|работа(?:ю|ем) (?:в|на){gap(1)}(?:valve|steam|стим\w*)",
    r"от имени (?:valve|steam)",
)
_HANDLES_OFFERS = any_of(
    r"(?:i|we|ive|weve|ill|well|im|were|let me)(?: (?:have|will|am|are|can|shall|just|already|now"
    r"|going to|gonna|about to|then|also|gladly|happily|be|go ahead and))*"
    rf" (?:(?:send|sent|sending|accept|accepted|accepting|confirm|confirmed){_plain(4)}{_OFFER}"
    r"|accept(?:ed)? (?:it|yours))",
    rf"^(?:just |already )?(?:sent|sending|accepted|accepting){_plain(3)}{_OFFER}",
    rf"^(?:trade )?{_OFFER} sent",
    rf"(?:accept|check|confirm) (?:my|our) (?:trade )?offer|{_OFFER} is on (?:its|the) way",
    r"(?:(?:he|hemos) (?:enviado|mandado|aceptado)|(?:acab(?:o|amos|ei) de|voy a|vamos a|vou|vamos"
    r"|puedo|posso)(?: te| lhe)? (?:enviar|mandar|aceptar|aceitar)(?:te|le)?"
    r"|(?:envi|mand|acept|aceit)(?:are|aremos|arei|ei|amos)|(?:te|le|lhe|ya|ja|eu) (?:envio|mando)"
    rf"|(?:te|ya) (?:envie|mande|acepte)|acepto|aceito){_plain(3)}{_OFFER_ES_PT}",
    r"(?:acepta|aceita|aceite) (?:a )?(?:mi|nuestra|minha|nossa) (?:oferta|proposta)",
    rf"(?:ich|wir) (?:schicken?|senden?|akzeptieren?){_plain(4)}{_OFFER_DE}",
    rf"(?:schicken?|senden?) (?:ich|wir){_plain(4)}{_OFFER_DE}",
    rf"(?:habe?|werde|wir haben|haben wir|wir werden|werden wir){_plain(5)}{_OFFER_DE}{_plain(2)}"
    r"(?:geschickt|gesendet|angenommen|akzeptiert|schicken|senden|annehmen|akzeptieren)",
    rf"(?:nehme|wir nehmen){_plain(3)}{_OFFER_DE}{_plain(2)}an",
    rf"(?:(?:я|мы|^уже){_plain(2)}(?:отправил|кинул|скинул|принял|прислал)[аи]?"
    r"|^(?:отправил|кинул|скинул|принял)а?|отправлю|отправим|отправляю|кину|скину|пришлю|пришлем"
    rf"|приму|примем|принимаю){_plain(3)}{_OFFER_RU}",
)
_PRIZE = any_of(
    r"(?:you|youve|u)(?: have| just| are| re)* won|(?:youre|you are) (?:\w+ ){1,2}winner",
    rf"(?:claim|collect|redeem) your{gap(1)}(?:prize|reward|winnings|gift|skin|knife)",
    rf"(?:selected|chosen|picked){gap(4)}(?:giveaway|prize|winner|free)",
    r"has ganado|ganaste|eres (?:el|la) ganador\w?|(?:voce|vc) (?:ganhou|foi sortead[oa])",
    r"(?:reclama|recoge|resgate|retire) (?:o )?(?:tu|su|seu) premio",
    rf"(?:du hast|hast du|sie haben){_plain(6)}gewonnen|deinen (?:gewinn|preis) ab\w*",
    r"(?:вы|ты) (?:выиграл[аи]?|победител\w+|стали? победител\w+)|забери(?:те)? (?:\w+ )?приз",
)
_THREAT = any_of(
    rf"(?:your (?:steam )?(?:account|profile)|you|youve|youll|youre){_plain(3)}"
    rf"(?:be|been|gets?|got|is|was|are|were|being|getting)"
    rf"{_plain(1)}(?:{_BANNED}|reported|flagged)",
    rf"(?:youll|youve|youre) (?:be|been|get|getting) (?:{_BANNED}|reported|flagged)",
    r"(?:reported|(?:ill|well|will) (?:report|ban)) (?:you|your)",
    r"pending ban|avoid (?:\w+ ){1,2}ban",
    r"(?:cuenta|conta|perfil)(?: (?!no\b|nao\b)\w+){1,4}? (?:(?:reportad|denunciad|banead|banid"
    r"|bloquead|suspendid|suspens|eliminad)[oa])",
    r"(?:reporte|denuncie|reportei|denunciei|reportado|denunciado)"
    r" (?:a )?(?:tu|sua) (?:cuenta|conta)",
    r"te (?:reporte|denuncie|reportei|denunciei|banearan|van a banear)",
    r"(?:seras|sera|ser) ban[ei]a?d\w",
    rf"(?:account|konto|profil|du wirst|wirst du|du wurdest|dich)"
    rf"{_plain(4)}(?:gesperrt|gebannt)",
    rf"(?:account|konto|profil|du wurdest|habe? dich){_plain(4)}gemeldet",
    rf"(?:аккаунт\w*|профиль|вас|тебя){_plain(3)}(?:заблокир\w+|забан\w+|жалоб\w+|пожаловал\w+)",
    r"(?:заблокируют|забанят|пожаловал\w+ на|жалоб\w+ на|зарепортил\w*) (?:вас|тебя|ваш|твои)",
)
_VERIFICATION = any_of(
    rf"(?:verify|verifying|validate|authenticate|verification of){_plain(3)}{_ITEMS}",
    rf"{_ITEMS}{_plain(5)}(?:verification|verified|validation|validated|verify)",
    rf"(?:check|scan)\w*{gap(5)}(?:duped|duplicated?|(?:is|are) (?:legit|genuine|authentic))",
    rf"(?:send|trade|transfer){gap(4)}for (?:an? )?(?:inspection|checking|verification)",
    rf"(?:verific|valid)(?:ar|acion|acao|a|amos){_plain(3)}{_ITEMS_ES_PT}",
    rf"{_ITEMS_ES_PT}(?: (?!no\b|nao\b)\w+){{0,4}}? (?:verifica|valida)(?:d[oa]s?|cion|cao|r\w*)",
    rf"{_ITEMS_DE}{_plain(5)}(?:verifi\w+|zur (?:uber)?prufung)|verifi\w+{_plain(3)}{_ITEMS_DE}",
    rf"{_ITEMS_RU}{_plain(4)}(?:верифи\w+|(?:на|для|проити) проверк\w+|нужно проверить)",
    rf"(?:верифи\w+|(?:на|для) проверк\w+){_plain(2)}{_ITEMS_RU}",
)

_HUMAN_FAULT = "It claims to come from a person, but the account is automated."
_FAULTS = {
    _IS_HUMAN: _HUMAN_FAULT,
    _IS_OFFICIAL: "It claims to speak for Valve or Steam.",
    _HANDLES_OFFERS: "It says that we send or accept a trade offer, which this product never does.",
    _PRIZE: "It says that the contact has won something, which is a known scam line.",
    _THREAT: "It says that the contact is reported or faces a ban, which is a known scam line.",
    _VERIFICATION: "It says that items need verification, which is a known scam line.",
}
_DENIED = re.compile(
    r"\b(?:not|never|dont|wont|no|nao|nunca|ni|nem|не|no need to)"
    r"(?: (?:te|le|lhe|need to|ask you to|hace falta|precisa|нужно))? $"
)
# Without its accent, "I sent" would read as the polite command "send".
_SPANISH_PAST = re.compile(r"\b(envi|mand|acept)é\b", re.IGNORECASE)


def false_claims(text: str) -> list[str]:
    parts = clauses(_SPANISH_PAST.sub(r"he \1ado", text))
    found = [_HUMAN_FAULT] if any(map(_DENIES_BEING_A_MACHINE.search, parts)) else []
    for claim, fault in _FAULTS.items():
        if fault not in found and any(_is_made(claim, clause) for clause in parts):
            found.append(fault)
    return found


def _is_made(claim: re.Pattern[str], clause: str) -> bool:
    starts = (found.start() for found in claim.finditer(clause))
    return any(not _DENIED.search(clause, max(0, start - 30), start) for start in starts)
