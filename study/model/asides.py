"""What stands beside a request in a message: greetings, thanks, yes and no, contact details and a signature."""

import re
from collections import defaultdict
from collections.abc import Iterable

from study.data.dataset import Row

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
_YES_AND_NO = (
    r"yes|yeah|yep|yup|sure|ok(?:ay)?|no|nope|nah|please|sorry|well|so|ja|nein|bitte|s[ií]|oui|non|sim|não|да|нет"
)
_OPENINGS = (
    r"dear|liebe[rs]?|sehr geehrte[rs]?|estimad[oa]s?|ch[eè]re?s?|gentile|(?:many )?thank(?:s| you)(?: \w+){0,2} for|"
    r"(?:i )?hope (?:you|this|all|that you)|sorry (?:to (?:bother|trouble|disturb)|for)|to whom it may"
)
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
SIGNATURE = re.compile(
    r"(?:(?<=[\n.!?])|(?<=[.!?,] ))(?:(?:with )?(?:\w+ )?regards|best wishes|all the best|yours \w+|sincerely|"
    r"mit \w+ gr[üu]e?[sß]\w+|(?:viele|beste|liebe) grü\w+|(?:bien )?cordialement|saludos|atentamente|cordiali saluti|"
    r"atenciosamente)(?= *(?:[,.!\n]|$))|"
    r"(?<=\n)(?:(?:best|cheers|(?:many )?thanks|thank you), *\n|-- *\n|sent from my|on .{5,80} wrote:)",
    re.IGNORECASE,
)
_ONLY_ASIDES = re.compile(
    rf"(?:\W*(?:{COURTESY}|\b(?:{_YES_AND_NO})\b))+\W*|\W*(?:{_OPENINGS})\b(?:\W+\w+){{0,8}}\W*", re.I
)
_HAS_ASIDE = re.compile(rf"{COURTESY}|{DETAILS}|^\W*(?:{_YES_AND_NO})\b", re.IGNORECASE)
_MOST_CHARACTERS, _MOST_OTHER_WORDS = 120, 1


def is_only_courtesy(clause: str) -> bool:
    return len(clause) <= _MOST_CHARACTERS and bool(_ONLY_ASIDES.fullmatch(clause))


def aside_intents(rows: Iterable[Row]) -> list[str]:
    """Those of which half the sentences are little else, whatever their names."""
    votes = defaultdict(list)
    for row in rows:
        rest, found = _HAS_ASIDE.subn(" ", row.text[:_MOST_CHARACTERS])
        votes[row.label].append(
            bool(found) and len(re.findall(r"\w\w+", rest)) <= _MOST_OTHER_WORDS + ("@" in row.text) * 2
        )
    return sorted(label for label, own in votes.items() if label and 2 * sum(own) >= len(own))
