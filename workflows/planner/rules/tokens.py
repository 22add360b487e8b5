"""Reduces the tokens of a question's clause to what it asks for, and what it asks about."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from workflows.planner.rules.scanner import FILLER, UNKNOWN, Token
from workflows.planner.rules.vocabulary import NOW
from workflows.planner.site_words import Site
from workflows.planner.steps import CannotPlan
from workflows.planner.wording import is_korean

WEATHER = "weather"
_IN_NAMES = ("of", "on", "upon", "the", "de", "city")
_OF_A_FIELD = {"field", "prefers"}
_BEFORE_A_BOUND = re.compile(r"\b(?:with|have|has|had|where)\b")
_BEFORE_A_VERB = re.compile(r"\b(?:we|did|do) not$|\bdidn")


def tidy(
    tokens: Sequence[Token], site: Site, *, after_weather: bool
) -> tuple[set[str], list[Token]]:
    """The intents, and the other tokens that mean something."""
    intents = {token.value for token in tokens if token.kind == "intent"}
    intents |= {intent for token in tokens for intent in token.says("intent")}
    intents |= {"compare" for token in tokens if token[:2] == ("joint", "versus")}
    subjects = {kind for token in tokens if token.kind == "subject" for kind in token.says("kind")}
    is_about_records = any(token.kind in ("choice", "name") for token in tokens)
    measures = [token for token in tokens if token.says(WEATHER)]
    if not subjects and any(not (is_about_records and t.says("measure")) for t in measures):
        subjects = {WEATHER}
        tokens = [*tokens, Token("subject", [{"kind": WEATHER}], "")]
    if WEATHER in subjects or (after_weather and not subjects):
        tokens = _with_places(tokens, only_weather=subjects <= {WEATHER})
    if unknown := [token.text for token in tokens if token.kind == UNKNOWN]:
        raise CannotPlan(f"I do not understand “{' '.join(unknown[:8])}”.")
    meant = [_in_use(token, site) for token in _with_leads(tokens)]
    marked = _with_markers(_with_ranges(meant, compares="compare" in intents))
    return intents, _with_bounds(marked, site)


def _with_leads(tokens: Sequence[Token]) -> Iterator[Token]:
    """Drops the small words, which the next word keeps as its `lead`."""
    lead: list[str] = []
    for token in tokens:
        if token.kind not in (FILLER, "intent"):
            yield token._replace(lead=" ".join(lead))
        is_small = token.kind in (FILLER, "intent", "edge", "not")
        lead = [*lead, token.text.lower()] if is_small else []


def _in_use(token: Token, site: Site) -> Token:
    """On a site with no trades, “orders” can only mean its workflow."""
    if token.kind == "subject" and "workflow" in token.says("filter"):
        own = token.value[0]["kind"]
        if own != WEATHER and not site.has_any(own):
            return token._replace(value=token.value[1:])
    return token


def _with_markers(tokens: Sequence[Token]) -> list[Token]:
    """Folds “by”, “not” and the name of a field into the word that follows them."""
    found: list[Token] = []
    for marker, token in pairwise([Token("", "", ""), *tokens, Token("", "", "")]):
        meanings = token.value if token.is_meaningful else []
        fields = [each for each in meanings if "field" in each]
        is_a_noun = token.kind == "subject" and marker.value == "each"  # “the time per run”
        if marker.kind == "by" and fields and not is_a_noun:
            grouped = [{k: each[k] for k in each.keys() & _OF_A_FIELD} for each in fields]
            token = Token("field", [each | {"by": marker.value} for each in grouped], token.text)
        elif marker.kind == "not" and _is_a_workflows_verb(token):
            # “Not refunded” is a refund that did not succeed, and not some other workflow.
            found.append(token._replace(lead=""))
            token = Token("choice", [{"choice": "succeeded", "not": ""}], token.text, token.lead)
        elif marker.kind == "not" and (
            filters := [m for m in meanings if {"choice", "is"} & set(m)]
        ):
            token = token._replace(value=[{**each, "not": ""} for each in filters])
        elif marker.kind == "not" or (
            marker.kind == "by" and not (is_a_noun or token.kind in ("of", "measure"))
        ):
            raise CannotPlan(f"I do not understand “{f'{marker.text} {token.text}'.strip()}”.")
        if marker.says("field") & token.says("filter") and found and found[-1].text == marker.text:
            # In “order 4821”, the first word only says what the second is.
            token = token._replace(lead=found.pop().lead)
        found += [token] if token.kind not in ("by", "not", "") else []
    for first, joint, second in zip(found, found[1:], found[2:], strict=False):
        is_listed = joint.kind == "joint" and joint.value != "versus"
        if first.says("not") and is_listed and (second.says("choice") or second.says("is")):
            raise CannotPlan(
                f"I can leave out one thing, and not both “{first.text}” and “{second.text}”."
            )
    return found


def _is_a_workflows_verb(token: Token) -> bool:
    is_verb = token.says("usually") or _BEFORE_A_VERB.search(token.lead)
    return token.kind == "name" and token.is_noun and bool(is_verb)


def _with_bounds(tokens: Sequence[Token], site: Site) -> list[Token]:
    """Ties a bound to the amount just before it, as in “with tax over 5”."""
    found: list[Token] = []
    for at, token in enumerate(tokens):
        if token.kind == "bound" and not token.says("unit"):
            _refuse_a_count(token, tokens[at + 1 :])
            if found and (amount := _amount_in(found[-1], site)):
                word = found.pop()
                is_another = [each.kind for each in found[-2:]] == ["bound", "joint"]
                if not (is_another or _BEFORE_A_BOUND.search(word.lead)):  # it is measured too
                    is_field = word.kind == "field"
                    found.append(word._replace(kind="of", value=[amount]) if is_field else word)
                bound = token.value[0] | amount
                bound["unit"] = bound.pop("of")
                token = Token("bound", [bound], token.text, f"{word.lead} {token.lead}")
        found.append(token)
    return found


def _amount_in(word: Token, site: Site) -> dict[str, str]:
    if word.says("measure") == {"total"}:
        return {"of": "usual"}
    for meaning in word.value if word.kind in ("of", "field") else ():
        if "of" in meaning and ("number" not in meaning or site.is_numeric(meaning["of"])):
            return {key: meaning[key] for key in ("kind", "of") if key in meaning}
    return {}


def _refuse_a_count(bound: Token, following: Sequence[Token]) -> None:
    """“More than 8 invoices” is not about their amounts."""
    word = next((each for each in following if each.lead or each.kind != "choice"), bound)
    is_counted = word.is_noun or word.kind == "field" or word.text.lower() == "times"
    if is_counted and not (word.lead or word.says("by") or word.says("usually")):
        raise CannotPlan(f"I can compare amounts, but not counts: “{bound.text} {word.text}”.")


def _with_places(tokens: Sequence[Token], *, only_weather: bool) -> list[Token]:
    """In a question about the weather, the words that are left over name places."""
    is_place = [
        t.kind == UNKNOWN or (only_weather and t.kind in ("choice", "name", "begun"))
        for t in tokens
    ]
    for at in range(1, len(tokens)):
        word, following = tokens[at].text, tokens[at + 1 : at + 2]
        if is_place[at - 1] and word.lower() in _IN_NAMES:
            goes_on = any(t.kind == UNKNOWN and t.text[0].isupper() for t in following)
            is_place[at] = goes_on or word.lower() == "city"
    found: list[Token] = []
    for place, run in groupby(zip(is_place, tokens, strict=True), key=lambda pair: pair[0]):
        group = [token for _, token in run]
        name = " ".join(token.text for token in group)
        if not place:
            found += group
        elif is_korean(name):
            found += [Token("place", token.text, token.text) for token in group]
        else:
            found.append(Token("place", name, name))
    return _with_countries(found)


def _with_countries(tokens: list[Token]) -> list[Token]:
    """If every comma between places pairs two of them off, it is “Paris, France”, not a list."""
    shape = "".join(
        "p" if kind == "place" and not is_korean(text) else "," if value == "comma" else " "
        for kind, value, text, _ in tokens
    )
    if {part.strip(",") for part in shape.split() if "p" in part} != {"p,p"}:
        return tokens
    joined = list(tokens)
    for at in reversed([at for at in range(len(shape)) if shape.startswith("p,p", at)]):
        name = f"{tokens[at].text}, {tokens[at + 2].text}"
        joined[at : at + 3] = [Token("place", name, name)]
    return joined


def _with_ranges(tokens: Sequence[Token], *, compares: bool) -> list[Token]:
    """“From Monday to Friday” is one period, unless the two are being compared."""
    found: list[Token] = []
    for token in tokens:
        found.append(token)
        while replacement := _reduced(found[-4:], compares=compares):
            length, period = replacement
            found[-length:] = [Token("period", period, period, found[-length].lead)]
    tidied = []
    for token in _with_the_day(found):
        if token.kind not in ("edge", "trailing"):
            tidied.append(token)
        elif compares and token.value in ("to", "with"):
            tidied.append(Token("joint", "versus", token.text))
        elif token.value not in ("from", "with") and (token.value != "between" or not compares):
            if token.text.lower() != "to":
                raise CannotPlan(f"“{token.text}” needs a date that I understand.")
            if tidied and tidied[-1].kind == "period":
                raise CannotPlan("I do not understand where that period ends.")
    return tidied


def _with_the_day(tokens: list[Token]) -> list[Token]:
    """“Yesterday” and “after 7pm” are one period, wherever each stands."""
    periods = [token for token in tokens if token.kind == "period"]
    hours, days = ([t for t in periods if (":" in t.value) is each] for each in (True, False))
    if not (len(hours) == len(days) == 1) or days[0].value == NOW:
        return tokens
    first, last = sorted(map(tokens.index, periods))
    if any(t.kind == "joint" and t.value != "comma" for t in tokens[first:last]):
        return tokens  # “this morning vs yesterday”
    whole = hours[0]._replace(value=f"{days[0].value} {hours[0].value}")
    return [whole if token is hours[0] else token for token in tokens if token is not days[0]]


def _reduced(last: Sequence[Token], *, compares: bool) -> tuple[int, str] | None:
    shape = [each.kind if each.kind == "period" else f"{each.kind} {each.value}" for each in last]
    values = [each.value for each in last]
    if shape[-2:] in (
        ["edge since", "period"],
        ["edge after", "period"],
        ["edge before", "period"],
    ):
        return 2, f"{values[-2]} {values[-1]}"
    if shape[-2:] in (["period", "trailing since"], ["period", "trailing before"]):
        return 2, f"{values[-1]} {values[-2]}"
    if shape[-3:] == ["period", "period", "trailing to"]:
        return 3, f"{values[-3].removeprefix('since ')} to {values[-2]}"
    if shape[-3:] == ["period", "edge to", "period"] and not compares:
        return 3, f"{values[-3].removeprefix('since ')} to {values[-1]}"
    if shape == ["edge between", "period", "joint and", "period"] and not compares:
        return 4, f"{values[1]} to {values[3]}"
    return None
