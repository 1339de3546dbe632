def printable(text: str) -> str:
    """What an agent wrote must not be able to hide, move the cursor or forge a line."""
    return "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in text)
