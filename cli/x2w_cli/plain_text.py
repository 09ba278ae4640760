"""Text from a dataset or another stranger, made safe for a terminal."""


def plain(text: object) -> str:
    """On one line, with control characters spelt out, so that it can neither steer the terminal nor forge a line."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in str(text))
