# ruff: noqa: RUF001
"""Whether a text asks for a way into an account. Naming one counts, except to reassure."""

import re

from orchestration.negotiations.speech.words import any_of, clauses, gap, sentences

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
