"""Looks for an error in an HTML page's headlines, or in an XML document's envelope."""

import re
from itertools import islice

from orchestration.core.outbound.soft_errors import envelopes, phrases
from orchestration.core.outbound.soft_errors.parsing import Element
from orchestration.core.outbound.soft_errors.phrases import any_of, pattern, plain
from orchestration.core.outbound.soft_errors.verdict import SoftError, failure, one_line

# A page that stands in for an answer has little to say.
_LONGEST_STAND_IN = 1200
_HTML_TAGS = frozenset(
    {"html", "head", "body", "title", "h1", "h2", "h3", "p", "div", "br", "b", "center", "pre"}
    | {"meta", "form", "span", "main", "section", "article"}
)
_HEADLINE_PARTS = re.compile(r" [|\u2013\u2014·:-] |: |[.!] ")
_FILLER = re.compile(r"^(?:sorry|oops|whoops|uh oh)\W+|\W+$")

_OUTAGE = pattern("documents", "outage")
_LIMIT = any_of(r"(?:429\W*)?too many requests|(?:you are being )?rate limit(?:ed| exceeded)")
_REFUSAL = pattern("documents", "refusal")
_SIGN_IN = pattern("documents", "sign_in")
# These head an ordinary page as often as a stand-in, so the text below must agree.
_AMBIGUOUS = pattern("documents", "ambiguous")
_COME_BACK = pattern("documents", "come_back")
_INTERRUPTION = any_of(r"upgrad|updating|maintenance|unavailable|offline|trouble|technical|traffic")
_EXPLAINS = pattern("documents", "explains")
_ERROR_ROOT = any_of(r"(?:\w*(?:error|exception)s?(?:response|report|message)?|fault|err)")


def is_html(document: Element) -> bool:
    return bool(document.children) and document.children[0].tag in _HTML_TAGS


def judge_page(page: Element) -> SoftError | None:
    text = page.text
    if phrases.is_crash(text):
        return failure(text)
    if len(text) > _LONGEST_STAND_IN or _EXPLAINS.search(text.lower()):
        return None
    lines = headlines(page)
    detail = " ".join(element.text for element in islice(page.find("p"), 5))
    for line in lines:
        # Part of a title is weak evidence when the page goes on to something else.
        may_split = line == lines[-1] or not detail or phrases.complains(plain(detail))
        for part in (line, *(_HEADLINE_PARTS.split(line)[:6] if may_split else ())):
            words = _FILLER.sub("", plain(part)) or plain(part)
            reason = f"a page in place of data: {line}"
            if _LIMIT.fullmatch(words):
                return failure(reason, words)
            if _OUTAGE.fullmatch(words):
                return SoftError("transient", one_line(reason))
            if _REFUSAL.fullmatch(words):
                return SoftError("persistent", one_line(reason))
            if _SIGN_IN.search(words) and _asks_for_sign_in(page):
                return SoftError("persistent", one_line(f"a sign-in page in place of data: {line}"))
    if all(_AMBIGUOUS.fullmatch(_first_part(line)) for line in lines[-1:]):
        detail = detail or text
        if phrases.is_notice(detail) or _OUTAGE.match(plain(detail)):
            return failure(f"a page in place of data: {detail}", text)
    if _COME_BACK.search(plain(detail)) and _INTERRUPTION.search(plain(text)):
        return SoftError("transient", one_line(f"a page in place of data: {text}"))
    return None


def headlines(page: Element) -> list[str]:
    found = [next(page.find(tag), None) for tag in ("title", "h1")]
    if found[1] is None:
        found.append(next(page.find("h2", "h3"), None))
    return [element.text[:200] for element in found if element and element.text]


def _first_part(headline: str) -> str:
    return plain(_HEADLINE_PARTS.split(headline)[0]).strip(".!:( ")


def _asks_for_sign_in(page: Element) -> bool:
    return any(page.find("form")) or any(
        field.attributes.get("type") == "password" for field in page.find("input")
    )


def judge_xml(document: Element) -> SoftError | None:
    if not document.children:
        return None
    root = document.children[0]
    if root.tag == "envelope":
        body = next(root.find("body"), root)
        root = body.children[0] if body.children else body
    elif root.tag == "methodresponse":
        return _judge_xml_rpc(root)
    data = root.as_data()
    if root.tag == "fault":
        return envelopes.verdict("SOAP fault", data)
    if _ERROR_ROOT.fullmatch(root.tag):
        return envelopes.judge({"error": data})
    if root.children and all(root.tag == f"{child.tag}s" for child in root.children[:10]):
        return None
    if root.tag.endswith("response") and len(root.children) == 1:
        answer = root.children[0].children
        if [element.tag for element in answer] == ["error"]:
            return envelopes.judge({"error": answer[0].as_data()})
    return envelopes.judge(data)


def _judge_xml_rpc(response: Element) -> SoftError | None:
    fault = next(response.find("fault"), None)
    if fault is None:
        return None
    pairs = (member.children for member in islice(fault.find("member"), 10))
    return envelopes.verdict(
        "XML-RPC fault", {pair[0].text: pair[1].text for pair in pairs if len(pair) == 2}
    )
