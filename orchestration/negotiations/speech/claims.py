"""Recognises what we must never say: false claims, scam lines and requests for credentials."""

import re

from orchestration.negotiations.speech.words import any_of, clauses, gap, sentences

# ruff: noqa: RUF001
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
_HUMAN_FAULT = "It claims to come from a person, but the account is automated."
_DENIED = re.compile(
    r"\b(?:not|never|dont|wont|no|nao|nunca|ni|nem|не|no need to)"
    r"(?: (?:te|le|lhe|need to|ask you to|hace falta|precisa|нужно))? $"
)
# Without its accent, "I sent" would read as the polite command "send".
_SPANISH_PAST = re.compile(r"\b(envi|mand|acept)é\b", re.IGNORECASE)
_NOT = r"(?:never|not|dont|wont|doesnt|no|nobody|nunca|jamas|jamais|nao|nadie|ninguem|не)"
_GERMAN_NOT = r"(?:nie|niemals|nicht|niemand\w*|kein\w*)"
_HANDLE = (
    r"(?:ask\w*|request\w*|needs?|want|require\w*|share|give|send|tell|enter|scan|log|sign"
    r"|ped\w+|pid\w+|solicit\w+|necesit\w+|precis\w+|compart\w+|des|passe|envie\w*|inform\w+"
    r"|escane\w+|inici\w+|faca|\w{0,4}(?:прос|праш)\w+|нуж\w+|сообща\w+|переда\w+|отправля\w+|дава\w+"
    r"|говори\w*|вводи\w*|сканиру\w+|делитесь|делись)"
)
_GERMAN_HANDLE = r"(?:frag\w+|verlang\w+|brauch\w+|benotig\w+|\w*geben|gib|teil\w+|scann\w+)"
_FILLER = (
    r"(?:ever|will|would|should|one|going|to|be|te|le|lhe|vamos|va|vai|iremos|a|debes|deve"
    r"|будем|будет|станем|вас|у|тебя)"
)
_REASSURES = any_of(
    rf"{_NOT}(?: {_FILLER}){{0,3}} {_HANDLE}",
    rf"{_GERMAN_HANDLE}{gap(6)}{_GERMAN_NOT}|{_GERMAN_NOT}{gap(7)}{_GERMAN_HANDLE}",
    rf"(?:nobody|no one){gap(4)}(?:will|would|should)(?: ever)? {_HANDLE}",
    r"keep your \w+(?: \w+)? (?:secret|private|safe|to yourself)",
)
_ONLY_SOUNDS_NEGATIVE = any_of(r"why (?:dont|not|wont)|por que (?:no|nao)|почему бы не")
_ASKS = any_of(
    r"send|give|tell|share|enter|type|paste|need|whats|what is|envia\w*|manda\w*|dame|dime|pasa\w*"
    r"|necesit\w+|envie|mande|passa|precis\w+|schick\w*|gib|sag|nenn\w*|brauche"
    r"|скинь\w*|пришли\w*|отправь\w*|назови\w*|введи\w*|напиши\w*|нужен"
)
_TURN = re.compile(
    r"\b(?:but|just|only|so|however|pero|solo|mas|porem|apenas|aber|sondern|nur|но|просто|только)\b"
)
_EXCEPT_US = any_of(
    r"(?:except|but|other than|only)(?: \w+)? (?:me|us)",
    r"(?:excepto|salvo|menos|solo) (?:a mi|conmigo)",
    r"(?:exceto|so|apenas) comigo|(?:ausser|nur) (?:mir|uns)|кроме (?:меня|нас)|только (?:мне|нам)",
)


def _plain(most: int) -> str:
    """Like `gap`, but with no denial among the words skipped."""
    denial = r"(?:not|dont|wont|never|neither|cannot|nicht|nie|niemals|kein\w*|weder|nao|nunca|не)"
    return rf"(?: (?!{denial}\b)\w+){{0,{most}}}? "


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

_FAULTS = {
    _IS_HUMAN: _HUMAN_FAULT,
    _IS_OFFICIAL: "It claims to speak for Valve or Steam.",
    _HANDLES_OFFERS: "It says that we send or accept a trade offer, which this product never does.",
    _PRIZE: "It says that the contact has won something, which is a known scam line.",
    _THREAT: "It says that the contact is reported or faces a ban, which is a known scam line.",
    _VERIFICATION: "It says that items need verification, which is a known scam line.",
}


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


# ruff: noqa: RUF001


_WAYS_IN = any_of(
    r"pass ?words?|passwd|passcode|passphrase|contrasenas?|senhas?|palavra passe|tu clave",
    r"\w{0,12}passwort\w*|kennwort\w*|парол\w+|логин\w*",
    r"credentials?|credencia\w+|(?:zugangs|anmelde|login)daten|(?:учетные|учетных) данны\w+",
    r"(?:log ?in|sign in|account) (?:details|info\w*|data|name)|your (?:steam )?login",
    r"(?:datos|dados) de (?:acceso|acesso|inicio|login)|данные (?:для входа|от аккаунта)",
    r"(?:guard|2fa|mfa|two factor|auth\w*|recovery|backup|security|verification|confirmation|sms"
    r"|login|access|digit|character|time|email|r) (?:codes?|tokens?)|otp|your (?:2fa|steam guard)$",
    rf"codes?{gap(4)}(?:guard|authenticator|app|phone|e?mail|sms|steam|received?|got)",
    rf"(?:send|give|tell|share|enter|type|paste|forward|read|whats){gap(2)}(?:the|your|that) code",
    r"(?:web ?)?api ?(?:keys?|tokens?|schlussel|ключ\w*)|(?:clave|chave|llave|ключ\w*)"
    rf"{gap(3)}api|steamloginsecure|(?:session|login) (?:cookies?|id)|(?:shared|identity) secret",
    rf"codigos?{gap(4)}(?:guard|2fa|recupera\w+|verifica\w+|segur\w+|autentica\w+|confirma\w+"
    r"|acceso|acesso|sms|correo|e?mail|movil|celular|app|digitos|llego|chegou|recib\w+|receb\w+)",
    rf"(?:pas|mand|envi|dame|dime|diga|inform|digit)\w*{gap(2)}codigo",
    r"(?:sicherheits|bestatigungs|wiederherstellungs|verifizierungs|anmelde|zugangs|guard)codes?",
    rf"(?:schick|gib|sag|nenn|send)\w*{gap(3)}(?:den|deinen) code",
    rf"код\w?{gap(3)}(?:guard|гуард\w*|гвард\w*|2fa|смс|sms|подтверждения|восстановления|почт\w+"
    r"|приложени\w+|аутентифи\w+|безопасности|доступа)|(?:резервн\w+|guard|2fa|смс) код\w*",
    rf"(?:скин|пришл|отправ|назов|продикт|введ|напиш|сообщ|скаж|даи)\w*{gap(2)}код",
    r"qr|qrcode|кьюар\w*",
    rf"(?:log|sign)(?:ging|ing)? ?(?:in|on|into){gap(4)}"
    r"(?:here|link|site|website|page|https?|www|com|below|(?:with|through|via|using) steam)",
    rf"(?:authori[sz]e|authenticate|connect){gap(2)}(?:steam account|(?:with|via) steam)",
    rf"(?:link|site|website|page){gap(3)}(?:log|sign) ?in",
    r"(?:inici\w+ (?:sesion|sessao)|fa[cz]\w+ (?:o )?login|logue\w*|loga\w*)"
    rf"{gap(4)}(?:aqui|enlace|link|sitio|site|pagina|https?|com (?:a|o|sua)|con (?:steam|tu))",
    rf"(?:enlace|link|sitio|site|pagina){gap(3)}(?:inici\w+ sesion|fa[cz]\w+ (?:o )?login)",
    rf"logg\w* (?:dich|sie sich)|meld\w* (?:dich|sie sich){gap(3)}(?:link|seite|hier|steam)"
    rf"{gap(3)}an|(?:link|seite|hier){gap(3)}(?:einloggen|anmelden)",
    r"авторизу\w+|залогин\w+|(?:воиди\w*|воити)"
    rf"{gap(4)}(?:ссылк\w+|саит\w*|здесь|тут|steam|стим)",
)


def asks_for_credentials(text: str) -> bool:
    return any(_sentence_asks(sentence) for sentence in sentences(text))


def _sentence_asks(sentence: str) -> bool:
    parts = [_ONLY_SOUNDS_NEGATIVE.sub("_", clause) for clause in clauses(sentence)]
    whole = " ".join(parts)
    if not _WAYS_IN.search(whole):
        return False
    if _EXCEPT_US.search(whole) or not _REASSURES.search(whole):
        return True
    reassuring = False
    for clause in parts:
        for index, stretch in enumerate(_TURN.split(clause)):
            # A reassurance covers a list ("your password, code or key"), but not a new request.
            reassuring = bool(_REASSURES.search(stretch)) or (
                reassuring and index == 0 and not _ASKS.search(stretch)
            )
            if not reassuring and _WAYS_IN.search(stretch):
                return True
    return False
