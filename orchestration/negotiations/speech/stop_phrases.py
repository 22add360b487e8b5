# ruff: noqa: RUF001
"""The ways to say "stop" in the shipped languages. Patterns match the output of `words`."""

from orchestration.negotiations.speech.words import any_of, gap

# These mean stop when a clause holds nothing else but PADDING.
STOP_WORDS = """
    stop stopall stpo sotp stahp stawp st0p unsub quit enough
    basta para pare paren parar parad parale alto detente detener deténganse baja suficiente
    déjame lárgate cállate
    parem chega sair
    stopp stoppen aufhören schluss genug abmelden abbestellen ruhe
    стоп хватит хорош довольно достаточно прекрати прекратите перестань перестаньте остановись
    остановитесь отписка уйди уходи cnjg
"""
PADDING = """
    please pls plz plez just now it ok okay no nah bro dude man mate bot thanks thank you thx ty
    already omg ffs god oh lol yo hey hi and so seriously right all fucking the fuck thats
    por favor porfa porfavor xfa pf pfv pfvr ya gracias tío wey güey hermano amigo oye vale eso con
    já agora mano cara véi obrigado obrigada valeu vlw isso com aí porra não
    bitte jetzt danke sofort endlich einfach mal damit nein alter digga nun ist aber
    пожалуйста пж пжл пжлст плиз уже всё ну нет спасибо бро бот чел да блин это давай
"""

_POLITE = (
    r"(?: (?:it|this|that|now|please|pls|plz|already|thanks|bro|man|ya|por favor|porfa|pfv|bitte"
    r"|пожалуиста|пж)){0,4}"
)
_EN_CONTACT = (
    r"(?:messag\w+|msg\w*|text\w*|writ\w+|contact\w*|dm\w*|pm\w*|spam\w*|bother\w*|talk\w*"
    r"|ping\w*|harass\w*|pester\w*|annoy\w*|bug\w*|beg\w*|reach\w* out)"
)
_EN_MESSAGES = r"(?:messages?|msgs?|texts?|dms?|spam|reminders?|notifications?|contact)"
_EN_NOT = r"(?:dont|do not|never|not to|if (?:you|u) (?:didnt|did not|wouldnt))"
_ES_PT_CONTACT = (
    r"(?:escrib\w+|escrev\w+|habl\w+|fal[ae]\w*|molest\w+|contact\w+|contat\w+|mand\w+|envi\w+"
    r"|spam\w*|insist\w+|jod\w+|fastidi\w+|ench\w+|incomod\w+|perturb\w+|cham\w+|chate\w+|pedir\w*)"
)
_ES_PT_MESSAGES = r"(?:mensajes?|mensage[mn]s?|msgs?|spam|contacto|contato)"
_DE_CONTACT = (
    r"(?:(?:an)?schreib\w*|anzuschreiben|kontaktier\w*|nerv\w*|belastig\w*|(?:zu)?spam\w*|stor\w*)"
)
_RU_CONTACT = r"(?:писать|спам\w*|слать|присылать|отправлять|беспокоить|доставать|надоедать)"

# Blanked out before REQUESTS is tried.
INNOCENT = any_of(
    r"(?:cant|cannot|can not|couldnt|never|non|gotta|i (?:should|need to|have to|must)) stop"
    r"(?! (?:messag|spam|text|bother))",
    r"(?<!why )(?<!you )(?<!u )(?:dont|do not|wont|didnt|not) stop",
    r"(?:bus|train|pit|full|one|next|last|first|rest|truck|game|counter) stop",
    r"(?:did|when did|why did) (?:you|u) stop|(?:i|ill|we)(?: had to| will| might)? stop$",
    r"stop (?:by|over|in|at|loss|sign|watch)",
    r"no (?:pares|dejes|puedo (?:parar|dejar)) de",
    r"nao (?:pare|consigo parar|posso parar) de",
    r"(?:dont|do not|never) (?:hesitate|forget|mind|worry)",
    r"(?:hor\w*|hoer\w*) (?:\w+ )?nicht auf",
)

REQUESTS = any_of(
    # Chat has little punctuation, so a stop that opens or closes a clause counts.
    r"^(?:stopp?|стоп|pare|прекрати(?:те)?)",
    rf"(?:stopp?|стоп|basta){_POLITE}$",
    # English
    r"^(?:\w+ )?(?:just |please |pls |plz )?stop(?! (?:is|was|the (?:trade|offer))\b)"
    r"(?= (?:\w+ing|\w+in|it|this|that|with|the|these|now|please|pls|plz|i|im|you|u|or|and)\b)",
    r"(?:please|pls|plz|said|(?:you|u)(?: to| just| not| dont| wont)?) stop",
    rf"(?:stop|(?:you|u) stopped|stahp|quit|cease|refrain from)"
    rf"{gap(2)}(?:{_EN_CONTACT}|sending|asking)",
    rf"{_EN_MESSAGES}{gap(2)}(?:to|must|should) (?:stop|end)",
    r"unsu[bs]+c?ribe\w*|opt(?:ing|ed)? (?:me )?out|optout|cease and desist",
    r"(?:leave|leav|let) me (?:\w+ ){0,2}(?:alone|in peace)|leave me be",
    rf"(?<!i ){_EN_NOT}(?: you| ever| fucking)* {_EN_CONTACT}(?: to| with)?"
    r"(?: (?:me|us|again|anymore|any more|here)|$)",
    rf"{_EN_NOT}(?: ever)? (?:send|ask)(?: me)?{gap(3)}(?:{_EN_MESSAGES}|again|anymore|any more)",
    rf"{_EN_NOT} send me (?:anything|this|these)",
    rf"(?:no (?:more|further)|enough(?: of| with)?){gap(1)}{_EN_MESSAGES}",
    rf"(?:dont|do not|no longer) (?:want|wanna|wish|need){gap(4)}"
    rf"(?:{_EN_MESSAGES}|hear from|contacted|messaged|(?:talk|chat) (?:to|with) (?:you|u))",
    rf"(?:dont|do not) want (?:you|u){gap(1)}{_EN_CONTACT}",
    r"(?:remove|delete|unfriend|unadd|block) me|take me off|lose my (?:number|contact)",
    r"go away|get lost|(?:fuck|fck|fk|f|piss|buzz|bugger|sod|back) off|stfu|gtfo|shut up",
    rf"{_EN_CONTACT} (?:someone|somebody) else$",
    r"shut the \w+ up|knock it off|cut it out",
    rf"^no more(?: of (?:these|this|that))?{_POLITE}$",
    rf"(?:cease|end){gap(1)}(?:communicat|contact)\w*",
    # Spanish and Portuguese
    r"(?:dej(?:a|e|en|ad|ar|es)|par(?:a|e|en|em|ar|es)|basta|chega)(?: ya| ja)? d[e]?"
    rf"(?: me| ficar| estar| tant[oa]s?)* (?:{_ES_PT_CONTACT}|{_ES_PT_MESSAGES})",
    r"no (?:me|nos) (?:escrib(?:as|an?|ais)|habl(?:es|en)|molest(?:es|en?)|contact(?:es|en?)"
    r"|jodas mas|spamees|busques)",
    rf"no (?:me )?(?:vuelvas?|vuelvan|sigas?|sigan)(?: a)? {_ES_PT_CONTACT}",
    r"no (?:escribas|molestes|molestar|insistas)|me erra",
    rf"no quiero saber{gap(2)}de (?:ti|vos|ustedes|vosotros)",
    r"(?:no|nao|n) (?:me )?(?:mand(?:a|es?|e[nm])|envi(?:a|es?|e[nm]))"
    rf"{gap(2)}(?:{_ES_PT_MESSAGES}|nada|isso|esto)",
    r"(?:no|nao|n) me (?:mand|envi)(?:a|es?|e[nm]) (?:mas|mais)$",
    rf"(?:no|nao|n) (?:quiero|quero|deseo|desejo){gap(3)}{_ES_PT_MESSAGES}",
    r"(?:no|nao) (?:quiero|quero)(?: mais)? (?:que (?:\w+ )?me (?:escr|habl|contact|contat|molest)"
    r"\w+|(?:recibir|receber) (?:nada|mas|mais)|ser (?:conta|incomod|molest|perturb)\w+"
    r"|(?:hablar|falar) (?:mas|contigo|com))",
    rf"(?:no mas|sem mais) {_ES_PT_MESSAGES}|^no mas$",
    r"(?:dej\w+|deix\w+)(?: me)? (?:e[nm] paz|tranquil[oa]|quiet[oa])",
    r"ya basta|basta ya|ja chega|ja deu$|(?:darme|dame|denme|dar) de baja|que (?:pares|paren)$",
    rf"(?:puedes|podrias|pode|poderia|pra|para) parar{_POLITE}$|par[ae]m? (?:con eso|com isso)",
    r"(?:borra|elimina|quita|bloquea)me|sacame de|desuscrib\w+|descadastr\w+|vete a la \w+|^vete$",
    r"cancelar (?:la |a )?(?:suscripcion|inscricao)",
    r"(?:nao|n|nunca)(?: mais)? me (?:escrev(?:a[ms]?|e)|contat[ea]m?|contactes?|incomod[ea]\w?"
    r"|perturb[ea]\w?|procur[ea]\w?|ench[ae]|cham[ea] mais)",
    r"(?:nao|n|nunca)(?: mais)? (?:fal[ae]s?(?: mais)? comigo|entrem?(?: mais)? em contato"
    r"|escreva mais|enche|insista)",
    rf"nunca (?:mais|mas)(?: me)? {_ES_PT_CONTACT}",
    r"me (?:remov[ae]|exclu[ai]|tir[ae] d\w+|esquec[ea]|bloqueia)|va[i]? embora|cai fora"
    r"|some daqui|cala a boca|^vaza$",
    r"(?:encher|incomodar|perturbar) outr[oa]|molesta\w* a otr[oa]",
    # German
    rf"spar\w* (?:dir|euch){gap(2)}nachrichten",
    r"(?:hor|hoer)(?:e|t|en sie)?(?: (?:bitte|jetzt|endlich|doch|mal|sofort|einfach|damit))* auf"
    r"(?! (?:dein|sein|ihn|mein|den)\w*)",
    r"(?:bitte|damit|du|ihr|sie|endlich|mal) (?:aufhoren|aufhoeren)",
    rf"(?:lass|las|lasst|lassen sie) mich{gap(3)}(?:in ruhe|in frieden|zufrieden)",
    rf"(?<!ich ){_DE_CONTACT}(?: sie)? (?:mir|mich){gap(2)}(?:nicht|nie|nix|nichts|net|nimmer)",
    rf"(?:nicht|nie) (?:mehr|wieder|weiter) (?:{_DE_CONTACT}|angeschrieben|melden)",
    rf"bitte nicht {_DE_CONTACT}|(?:nerv|spam|schreib) nicht",
    rf"meld\w* (?:dich|euch){gap(1)}(?:nicht|nie)|nicht (?:kontaktiert|angeschrieben) werden",
    r"keine (?:weiteren nachrichten|nachrichten? (?:\w+ ){0,2}mehr)|keinen kontakt",
    rf"(?:will|mochte|moechte|bitte|mir){gap(1)}keine nachrichten|nichts mehr von (?:dir|euch)",
    r"schluss (?:damit|jetzt|mit)|(?:es|jetzt|mir) reichts|(?:es|mir) reicht(?: es| jetzt)?$",
    r"lass das$|hau ab|geh weg|verschwinde|verpiss dich|halt (?:die klappe|s maul)|halts maul",
    r"(?:losch|loesch|entfern)\w* mich|mich (?:\w+ )?(?:abmelden|austragen)",
    # Russian
    r"отстань(?:те)?|отвали(?:те)?|отвяжи(?:сь|тесь)|отъебись|отьебись|отцепись|отвянь|заткнись",
    rf"(?:хватит|хорош|харе|прекра\w+|перестан\w+|перестать|кончаи|заканчиваи){gap(3)}"
    rf"(?:{_RU_CONTACT}|сообщени\w+|рассылк\w+)",
    r"не (?:пиши|пишите|беспокои|беспокоите|спамь|спамьте|доставаи|надоедаи)",
    rf"не (?:надо|нужно|стоит|смеи|смеите){gap(2)}{_RU_CONTACT}|(?:больше|мне) не писать",
    rf"(?:прошу|просьба){gap(2)}не {_RU_CONTACT}",
    r"^(?:все |ну |да )?хватит (?:надоел|достал|задолб)\w*",
    rf"не (?:присылаи|отправляи|шли)(?:те)?{gap(2)}(?:сообщени\w+|больше|ничего|это)",
    rf"больше не (?:присылаи|отправляи|шли)(?:те)?|не хочу{gap(3)}(?:сообщени\w+|общаться|писали?)",
    r"остав(?:ь|ьте) меня|(?:удали|убери|отпиши)(?:те)? меня|отписаться|отписываюсь",
    r"(?:иди|идите|пошел) (?:нах\w*|на хуи|в жопу|лесом|вон)",
    r"(?:сказала?|говорю|же) (?:стоп|хватит)",
    r"[hx]vatit|khvatit|otstan|ne pishi(?:te)?",
)
