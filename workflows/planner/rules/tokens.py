"""Reduces the tokens of a question's clause to what it asks for, and what it asks about."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from workflows.planner.rules.scanner import FILLER, UNKNOWN, Token
from workflows.planner.steps import CannotPlan
from workflows.planner.wording import is_korean

WEATHER = "weather"
_OF_RECORDS = ("choice", "name", "begun", "workflows")
_IN_NAMES = ("of", "on", "upon", "the", "de", "city")


def tidy(tokens: Sequence[Token], *, after_weather: bool) -> tuple[set[str], list[Token]]:
    """The intents, and the other tokens that mean something."""
    spelt = [each for token in tokens for each in _spelt_out(token)]
    intents = {token.value for token in spelt if token.kind == "intent"}
    subjects = {token.value for token in spelt if token.kind == "subject"}
    if not subjects and any(token.kind == "measure" for token in spelt):
        subjects = {WEATHER}
        spelt.append(Token("subject", WEATHER, ""))
    if WEATHER in subjects or (after_weather and not subjects):
        spelt = _with_places(spelt, only_weather=subjects <= {WEATHER})
    elif not subjects and any(token.kind == "choice" for token in spelt):
        spelt = [Token("subject", "runs", "") if t.kind == "workflows" else t for t in spelt]
    if unknown := [token.text for token in spelt if token.kind == UNKNOWN]:
        raise CannotPlan(f"I do not understand “{' '.join(unknown[:8])}”.")
    meant = [token for token in spelt if token.kind not in (FILLER, "intent", "workflows")]
    return intents, _with_ranges(meant, compares="compare" in intents)


def _spelt_out(token: Token) -> Iterator[Token]:
    kind, value, text = token
    if kind == "noun":
        yield from (Token("choice", value[1:], text), Token("implied", value[0], text))
    elif kind == "share_of":
        yield from (Token("intent", "share", text), Token("choice", (value,), text))
        yield Token("implied", "runs", text)
    elif kind == "compare_measure":
        yield from (Token("intent", "compare", text), Token("measure", value, text))
    elif (kind, value) == ("joint", "versus"):
        yield from (Token("intent", "compare", text), token)
    elif kind == "limit":
        yield from (Token("intent", "list", text), token)
    else:
        yield token


def _with_places(tokens: Sequence[Token], *, only_weather: bool) -> list[Token]:
    """In a question about the weather, the words that are left over name places."""
    is_place = [t.kind == UNKNOWN or (only_weather and t.kind in _OF_RECORDS) for t in tokens]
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
        for kind, value, text in tokens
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
            found[-length:] = [Token("period", period, period)]
    tidied = []
    for token in found:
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
