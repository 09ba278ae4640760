"""Finds the keys in a terminal's bytes, among escape sequences and pasted text."""

import math
import re

PASTE_START, PASTE_END = b"\x1b[200~", b"\x1b[201~"
NAMES = {"\r": "Enter", "\n": "Enter", "\x7f": "Backspace", "\b": "Backspace"}
UNFINISHED = re.compile(rb"\x1b+(\[\[?[0-?]*|O[0-9;]*|[\]P^_X][^\x07\x1b]*\x1b?)?\Z")
SEQUENCE = re.compile(rb"\x1b+(\[\[?[0-?]*[!-/]*[@-~]|O[0-9;]*[@-~]|[\]P^_X][^\x07\x1b]*(\x07|\x1b\\)|[^ ]|)")
"""A control sequence, a keypad's key, a terminal's answer, or Alt with a key. Only a space, to stop, survives Alt."""
FINISHED_WITHIN_S = 0.5
"""A link may cut a sequence in two. After this long, the rest is not coming."""


class KeyStream:
    def __init__(self) -> None:
        self._rest, self._is_pasting, self._waiting_since = b"", False, -math.inf

    def feed(self, data: bytes, now: float) -> list[str]:
        if not data:
            return []
        if now - self._waiting_since > FINISHED_WITHIN_S:
            self._rest, self._is_pasting = b"", False
        keys, text, at = [], self._rest + data, 0
        while at < len(text):
            if self._is_pasting:
                if (end := text.find(PASTE_END, at)) < 0:
                    at = max(at, len(text) - len(PASTE_END))
                    break
                self._is_pasting, at = False, end + len(PASTE_END)
            elif UNFINISHED.match(text, at):
                break
            elif sequence := SEQUENCE.match(text, at):
                self._is_pasting, at = sequence[0].endswith(PASTE_START), sequence.end()
            else:
                keys.append(NAMES.get(chr(text[at]), chr(text[at]).lower()))
                at += 1
        # Keys that pile into an unfinished sequence don't prolong the wait, or they could keep a stop out for good.
        if at or not self._rest or self._is_pasting:
            self._waiting_since = now
        self._rest = text[at:]
        return keys
