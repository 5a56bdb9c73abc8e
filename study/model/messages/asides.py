"""What stands beside a request in a message: greetings, thanks, yes and no, and contact details."""

import re
from collections import defaultdict
from collections.abc import Iterable

from study.data.dataset import Row
from study.data.intent_names import is_name

_GREETINGS = (
    r"hi(?:ya)?|hello|hey+|howdy|greetings|good (?:morning|afternoon|evening|day|night)|morning(?=\W*$|,)|"
    r"hallo|moin|servus|namaste|नमस्ते|"
    r"guten (?:tag|morgen|abend)|hola|buen[oa]s(?: d[ií]as| tardes| noches)?|bonjour|bonsoir|salut|ciao|buongiorno|"
    r"buonasera|ol[aá]|oi|bom dia|boa (?:tarde|noite)|hoi|goede(?:morgen|middag)|hej|cześć|dzień dobry|merhaba|"
    r"привет|здравствуйте|добрый (?:день|вечер)|مرحبا|[أا]هلا|السلام عليكم|"
    r"你好|您好|こんにちは|こんばんは|안녕하세요"
)
_THANKS = (
    r"(?:many )?thanks|thank (?:you|u)|thx|cheers|(?:good ?)?bye|see you(?: later| soon)?|danke(?: schön)?|vielen dank|"
    r"tschüss|(?:muchas )?gracias|adi[oó]s|merci(?: beaucoup)?|au revoir|grazie(?: mille)?|obrigad[oa]|bedankt|tack|"
    r"dziękuję|teşekkürler|спасибо|شكرا|धन्यवाद|谢谢|再见|ありがとう(?:ございます)?|よろしくお願いします|감사합니다"
)
_PADDING = r"(?: (?:there|again|all|team|guys|sir|madam|so much|very much|a lot|in advance))*"
_YES_AND_NO = r"yes|yeah|yep|yup|sure|ok(?:ay)?|no|nope|nah|ja|nein|s[ií]|oui|non|sim|não|да|нет"
_INTRODUCTION = (
    r"(?:(?:my|our|the) )?(?:(?:e-?mail|mail|phone|mobile|cell|contact|address|number|tel) ?){1,2}(?: is|:)|"
    r"(?:you can )?(?:reach|contact|call|e-?mail|text) me (?:at|on)"
)

COURTESY = rf"\b(?:{_GREETINGS}|{_THANKS}){_PADDING}(?!\w)"
DETAILS = (
    rf"(?:\b(?:{_INTRODUCTION}) *)?"
    r"(?:(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,64}(?:\.\w{1,30})+|"
    r"\b(?:https?://|www\.)\S+|(?<!\w)[+#(]{0,2}\d(?:[ ()-]{0,2}\d){4,})"
)
YES_OR_NO = re.compile(rf"\b(?:{_YES_AND_NO})\b", re.IGNORECASE)
# A script without spaces has about a word in two characters.
WORD = re.compile(r"[\u0e00-\u0e7f]{1,4}|[\u3040-\u9fff\uff66-\uff9f]{1,2}|\w[^\s\u0e00-\u0e7f\u3040-\u9fff]*")

_ANY_ASIDE = re.compile(rf"(?P<courtesy>{COURTESY})|{DETAILS}|{YES_OR_NO.pattern}", re.IGNORECASE)
# These ask for nothing beside a yes, a no or an address.
_PLAIN_WORDS = re.compile(
    r"\b(?:i|it|that|is|s|my|me|the|to|at|on|of|do|not|can|you|use|write|send|mail|here|please|way|never|really|thing|"
    r"course|right|correct|wrong|order|account|customer|number|id|ref|reference)\b",
    re.IGNORECASE,
)
_MOST_CHARACTERS = 120


def aside_intents(rows: Iterable[Row]) -> list[str]:
    """Find the intents of which half the sentences are little else than asides, whatever their names."""
    votes_by_intent = defaultdict(list)
    for row in rows:
        if row.label and not is_name(row):
            votes_by_intent[row.label].append(_is_aside(row.text[:_MOST_CHARACTERS]))
    return sorted(intent for intent, votes in votes_by_intent.items() if 2 * sum(votes) >= len(votes))


def _is_aside(text: str) -> bool:
    """Say whether a text is little else than a greeting, thanks, a yes, a no or contact details."""
    asides = list(_ANY_ASIDE.finditer(text))
    other_words = WORD.findall(_PLAIN_WORDS.sub(" ", _ANY_ASIDE.sub(" ", text)))
    # One may greet by a name, and bring an address in many ways.
    most_other_words = 1 if "@" in text or any(aside["courtesy"] for aside in asides) else 0
    return bool(asides) and len(other_words) <= most_other_words
