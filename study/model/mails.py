"""What the writer of an e-mail has written: not its signature, its disclaimer, or the mails that it quotes."""

import re

from study.model.asides import WORD, is_only_courtesy

# Of a longer message, the start and the end are read.
MOST_CHARACTERS = 8000

_NAME = r"(?-i:[A-ZÀ-Þ][\w.'-]{0,30}(?: [A-ZÀ-Þ][\w.'-]{0,30}){0,3}) {0,9}$"
_SIGN_OFFS = (
    r"(?:thanks (?:and|&) )?(?:with )?(?:\w{1,12} )?regards|best wishes|all the best|yours \w{1,12}|sincerely|"
    r"(?:mit \w{1,14}|viele|beste|liebe) gr(?:ü|ue)[sß]\w{1,4}|(?:bien )?cordialement|saludos|atentamente|"
    r"cordiali saluti|atenciosamente"
)
_HEADER = r"(?:on|am|le|el) .{5,160}(?:\n.{0,80})?(?:wrote|schrieb.{0,80}|a écrit ?|escribió): {0,9}$"
_END = re.compile(
    rf"(?:^|(?<=[.!?,]))[ \t]{{0,20}}+(?:(?:{_SIGN_OFFS})(?: {{0,9}}(?:[,.!]|$)| {_NAME})|"
    rf"(?:best|cheers|(?:many )?thanks|thank you)[,.!]?\s{{1,9}}{_NAME}|"
    r"this (?:e-?mail|message)\b.{0,60}(?:confidential|intended (?:only|solely)))|"
    rf"^(?:-- ?$|sent from my .{{0,30}}$|-+ ?original message|from: .{{0,200}}\n(?:sent|date): |{_HEADER})",
    re.IGNORECASE | re.MULTILINE,
)
_QUOTED = re.compile(rf"^(?:{_HEADER}\n{{1,3}})?(?:>.*\n?)+", re.IGNORECASE | re.MULTILINE)
_POSTSCRIPT = re.compile(r"^P\.? ?S\b\.?(.*)", re.IGNORECASE | re.MULTILINE)
_PIECE = re.compile(r"[^\n,.!?]+")


def body_of(message: str) -> str:
    if len(message) > MOST_CHARACTERS:
        message = f"{message[: MOST_CHARACTERS // 2]}\n{message[-MOST_CHARACTERS // 2 :]}"
    message = re.sub("\r\n?", "\n", message)
    text = own if (own := _QUOTED.sub("", message)).strip() else message
    # A "thank you" at the top ends nothing.
    if not _END.search(text) or not (end := _END.search(text, _start_of_request(text) + 1)):
        return text
    return "\n".join([text[: end.start()], *_POSTSCRIPT.findall(text, end.start())])


def _start_of_request(text: str) -> int:
    pieces = (piece for piece in _PIECE.finditer(text) if WORD.search(piece[0]) and not is_only_courtesy(piece[0]))
    return next((piece.start() for piece in pieces), len(text))
