"""How a name becomes what commands and URLs call a routine."""

import unicodedata

_LONGEST = 80


def handle_from(name: str) -> str:
    """`Café report` gives `cafe-report`. Letters of other scripts stay as they are, with their vowel signs."""
    letters = unicodedata.normalize("NFKC", name).casefold()
    plain = "".join(bare if (bare := unicodedata.normalize("NFD", each)[0]).isascii() else each for each in letters)
    kept = ""
    for each in plain:
        is_sign = unicodedata.category(each) in ("Mn", "Mc") and kept[-1:].strip() and not kept[-1].isascii()
        kept += each if each.isalnum() or each == "_" or is_sign else " "
    return "-".join(kept.split())[:_LONGEST].strip("-")
