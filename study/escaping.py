"""Keeping users' text as text in each kind of file. Jinja does it for HTML."""

import re
import unicodedata

from study.text import printable

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*`"},
    **{character: f"${character}$" for character in "<>|"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "±": r"$\pm$",
    "“": "``",
    "”": "''",
    "…": r"\dots{}",
}
# Grave, acute, circumflex, tilde, diaeresis, ring, caron and cedilla.
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))


def markdown(text: str) -> str:
    """Escape a text so that Markdown shows it as it is."""
    # An underscore inside a word is no markup.
    return re.sub(r"[\\`*\[\]<>|~$&]|(?<![^\W_])_|_(?![^\W_])|^[#+-](?=[\s#])", r"\\\g<0>", printable(text))


def latex(text: str) -> str:
    """Escape a text so that LaTeX shows it as it is."""
    return "".join(map(_latex_character, printable(text))).replace("--", "-{}-")


def _latex_character(character: str) -> str:
    """Return LaTeX's code for one character, or its code point in brackets if LaTeX has none."""
    if character in _LATEX or character.isascii():
        return _LATEX.get(character, character)
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    # pdfLaTeX stops at a character that its fonts lack.
    return f"(U+{ord(character):04X})"


def spreadsheet(value: object) -> object:
    """Put a quote before a text that starts like a formula, which a spreadsheet would otherwise run."""
    starts_a_formula = isinstance(value, str) and value.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if starts_a_formula else value
