"""Users' text on its way to a terminal or a log."""


def printable(text: str) -> str:
    """`text` with control characters spelt out, so that it cannot move the cursor or recolour the terminal."""
    if text.replace("\n", "").replace("\t", "").isprintable():
        return text
    return "".join(char if char.isprintable() or char in "\n\t" else ascii(char)[1:-1] for char in text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
