"""The markup that chats and mail programs put around a writer's words: mentions and HTML."""

import html
import re

from study.model.messages.asides import COURTESY

# In order: Teams; Slack, Discord and Google Chat; Zulip.
_MENTION = re.compile(
    r"(?:<at\b[^<>]{0,200}>[^<>]{0,200}</at>|<(?:[@!#]|users/)[\w&!][^<>]{0,200}>|@_?\*\*[^*\n]{1,100}\*\*)[,:]?"
)
# Further on, a plain @name may be part of the request, as in "send 20 to @kim".
_ADDRESSEES = re.compile(rf"^(\s*(?:{COURTESY}\W{{1,3}}?)?)(?:@\w[\w.:@-]{{0,100}}[,\s]*)+", re.IGNORECASE)
# A lone <div> may be what a question is about. HTML closes its tags, or breaks its lines with them.
_SIGN_OF_HTML = re.compile(r"</[a-z][\w:]{0,20}>|<br ?/?>", re.IGNORECASE)
_TAG = re.compile(
    r"<(?P<slash>/?)(?P<name>[a-z][a-z\d]{0,20}(?::[a-z]{1,20})?)(?:\s[^<>]*)?/?>|<![^<>]*>", re.IGNORECASE
)
_ENTITY = re.compile(r"&#?\w{1,10};")
_BLOCKS = {"p", "div", "br", "hr", "li", "tr", "td", "h1", "h2", "h3", "h4", "blockquote"}
_UNSEEN = {"style", "script", "title"}


def without_markup(message: str) -> str:
    """Return the words that the writer saw. A message that is nothing but markup stays as it is."""
    text = _MENTION.sub("", message)
    if _SIGN_OF_HTML.search(text):
        text = _text_of_html(text)
    text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    text = _ADDRESSEES.sub(r"\1", text)
    if text == message:
        return message
    lines = [" ".join(line.split()) for line in text.splitlines()]
    return "\n".join(lines).strip() or message


def _text_of_html(source: str) -> str:
    """Drop the tags. A block becomes a line, and each line of a blockquote starts with ">", as in a plain mail."""
    pieces = []
    start = 0
    quote_depth = 0
    is_seen = True
    for tag in _TAG.finditer(source):
        name = (tag["name"] or "").lower()
        closes = bool(tag["slash"])
        if is_seen:
            pieces.append(source[start : tag.start()].replace("\n", "\n> " if quote_depth > 0 else "\n"))
        if name in _UNSEEN:
            is_seen = closes
        if name == "blockquote":
            quote_depth += -1 if closes else 1
        if name in _BLOCKS:
            pieces.append("\n> " if quote_depth > 0 else "\n")
        start = tag.end()
    return "".join(pieces) + source[start:]
