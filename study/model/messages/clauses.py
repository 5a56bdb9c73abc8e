"""Cutting a message into the parts that may each be a request: its sentences, and their clauses."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from study.model.messages.asides import COURTESY, DETAILS, WORD, YES_OR_NO

MOST_PARTS = 64
# Of a longer message, the start and the end are read.
MOST_CHARACTERS = 8000
_MOST_ANSWERS = 4
# A long stretch without punctuation is read in overlapping windows of so many words.
_WINDOW, _STRIDE = 24, 12

# An ellipsis, or a line break before a small letter, is only a pause within a sentence.
_SENTENCE_END = re.compile(r"(?:[!?]|(?<!\.)\.)(?=\s|$)|[。！？؟।]|\n(?![ \t]{0,9}[a-zа-я])")
_JOINT = r"(?<!\S)(?:and|but|also|then|plus|because|und|aber|et|mais|y|pero|ma|maar|och|и|но|और)(?=\s)"
_CLAUSE_END = re.compile(rf"{DETAILS}|{COURTESY}|{_JOINT}|@\w+|[,;:](?!\d)|[，、；،\n…]|\.\.|\s[-–—]+\s", re.IGNORECASE)
# Any character but a closing quotation mark. An apostrophe within a word is none.
_IN_QUOTES = r"(?:[^\"“”»'’]|\b['’]\b)"
# In order: a quoted line with its attribution, all below the header of an earlier mail, and words in quotation marks.
_QUOTATION = re.compile(
    r"(?P<line>^(?:.{0,200}(?:wrote|schrieb.{0,80}|écrit ?|escribió):\s{1,4})?[ \t]{0,9}>.*)|"
    r"^from: .*\n(?:sent|date|to): (?s:.*)|"
    rf"(?<![a-z\d])[\"“„«'‘](?=(?:(?!\s){_IN_QUOTES}){{0,40}}\s){_IN_QUOTES}{{1,400}}[\"“”»'’](?![a-z])|"
    r"[“「][\u3040-\u9fff][^”」]{3,400}[”」]",
    re.IGNORECASE | re.MULTILINE,
)
_NEGATION = re.compile(
    r"\b(?:not|no|never|cannot|dont|didnt|nicht|kein\w*|nie|pas|jamais|nunca|non|não|niet|inte|не|нет|नहीं|मत)(?!\w)|"
    r"n['’]t\b|[不别没]",
    re.IGNORECASE,
)
# "If possible" and "if you could" are manners, and set no condition.
_CONDITION = re.compile(
    r"\b(?:(?:only )?if(?! possible| you (?:can|could|would|have a (?:moment|minute))(?![\w'’]| not))|"
    r"unless|in case|otherwise|wenn|falls|si|если|अगर)(?=\s|,)|如果|要是",
    re.IGNORECASE,
)
_SIGN_OFF = re.compile(
    r"(?:\w+ ){0,2}(?:regards|sincerely|faithfully|wishes|best|grüßen?|cordialement|saludos)(?:,.{0,30})?",
    re.IGNORECASE,
)
_POSTSCRIPT = re.compile(r"p\.? ?s\b", re.IGNORECASE)


class Part(NamedTuple):
    """A part is a message, one of its sentences, or one of their clauses."""

    text: str
    parts: tuple["Part", ...] = ()
    is_clause: bool = False

    @property
    def words(self) -> int:
        """Count its words."""
        return len(WORD.findall(self.text))

    @property
    def negates(self) -> bool:
        """Say whether it has a negation, which may reach into the clauses after it."""
        return self.is_clause and bool(_NEGATION.search(self.text))

    @property
    def has_clauses(self) -> bool:
        """Say whether its parts are clauses, and not sentences."""
        return any(part.is_clause for part in self.parts)

    @property
    def has_joint(self) -> bool:
        """Say whether it has a word such as "and"."""
        return bool(re.search(_JOINT, self.text, re.IGNORECASE))

    @property
    def is_reply(self) -> bool:
        """Say whether it quotes lines of an earlier message."""
        return any(match["line"] for match in _QUOTATION.finditer(self.text))

    @property
    def signs_off(self) -> bool:
        """Say whether it is a sentence such as "Kind regards"."""
        return not self.is_clause and bool(_SIGN_OFF.fullmatch(self.text))

    @property
    def is_postscript(self) -> bool:
        """Say whether it starts with "P.S."."""
        return bool(_POSTSCRIPT.match(self.text))

    def texts(self) -> list[str]:
        """List its own text, and then those of all parts within it."""
        texts = [self.text]
        for part in self.parts:
            texts += part.texts()
        return texts


def cut(message: str) -> Part:
    """Cut a message into its sentences, and those into their clauses. A quotation is in none of them."""
    if len(message) > MOST_CHARACTERS:
        message = f"{message[: MOST_CHARACTERS // 2]}\n{message[-MOST_CHARACTERS // 2 :]}"
    own_words = _QUOTATION.sub(" ", message.replace("\r\n", "\n"))
    sentences = list(filter(None, map(_sentence, _SENTENCE_END.split(own_words))))
    whole = Part(message, tuple(sentences))
    if len(sentences) == 1 and sentences[0].words >= whole.words:
        whole = Part(message, sentences[0].parts)
    return _within_the_limit(whole)


def answers_in(message: str) -> list[str]:
    """Find a yes, a no or contact details, for when the dialogue waits for one."""
    own_words = _QUOTATION.sub(" ", message[:MOST_CHARACTERS])
    answers = []
    for sentence in _SENTENCE_END.split(own_words):
        answers += [clause.strip() for clause in _CLAUSE_END.split(sentence) if _is_yes_or_no(clause)]
    answers += re.findall(DETAILS, own_words, re.IGNORECASE)
    return answers[:_MOST_ANSWERS]


def is_plain(message: str) -> bool:
    """Say whether a message has nothing to cut, so that it is judged only as a whole."""
    return not cut(message).parts


def _sentence(text: str) -> Part | None:
    """Cut one sentence into its clauses. Return None if it is nothing but asides."""
    stretches = _with_conditions_joined(text, list(_stretches(text)))
    if not stretches:
        return None
    clauses = tuple(Part(text[start:end], is_clause=True) for start, end in stretches)
    return Part(text[stretches[0][0] : stretches[-1][1]], clauses if len(clauses) > 1 else ())


def _stretches(sentence: str) -> Iterator[tuple[int, int]]:
    """Yield the start and the end of each clause. Greetings, thanks, contact details, yes and no are none."""
    start = 0
    for end in _CLAUSE_END.finditer(f"{sentence}\n"):
        words = [word.span() for word in WORD.finditer(sentence, start, end.start())]
        if words and not _is_yes_or_no(sentence[start : end.start()]):
            for first in range(0, max(len(words) - _WINDOW + _STRIDE, 1), _STRIDE):
                window = words[first : first + _WINDOW]
                yield window[0][0], window[-1][1]
        start = end.end()


def _with_conditions_joined(sentence: str, stretches: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Join a condition with the rest of its sentence, and with the clause before the place where it starts."""
    condition = _CONDITION.search(sentence)
    if not condition or not stretches:
        return stretches
    first = max(sum(start < condition.start() for start, _ in stretches) - 1, 0)
    return [*stretches[:first], (stretches[first][0], stretches[-1][1])]


def _is_yes_or_no(clause: str) -> bool:
    """Say whether a clause is only a yes or a no, perhaps with "please"."""
    return bool(YES_OR_NO.fullmatch(clause.lower().replace("please", "").strip()))


def _within_the_limit(whole: Part) -> Part:
    """Thin out a very long message: its short sentences lose their clauses, and then only its two ends stay."""
    if len(whole.texts()) - 1 <= MOST_PARTS:
        return whole
    parts: list[Part] = []
    for part in whole.parts:
        if part.parts and part.words > _WINDOW:
            parts += part.parts
        else:
            parts.append(part._replace(parts=()))
    if len(parts) > MOST_PARTS:
        parts = parts[: MOST_PARTS // 2] + parts[-MOST_PARTS // 2 :]
    return Part(whole.text, tuple(parts))
