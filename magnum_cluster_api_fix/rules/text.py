"""Making text from Kubernetes and the cloud fit to show."""

from collections.abc import Iterable
import datetime
import functools
import ipaddress
import re
import unicodedata

from magnum_cluster_api_fix.model import stamp

_NAMES_SHOWN = 3
_LONGEST_NAME = 110
_LONGEST_QUOTE = 300
# Bounds the work of the patterns below.
_LONGEST_INPUT = 4000

_ADDRESS = "[address]"
_SECRET = "[redacted]"
_DOT = "(dot)"
_SENTENCE_END = re.compile(r"\.+ ([A-Z][a-z]*\b|)")
_KEEP_THEIR_CAPITAL = {
    "Cinder",
    "Cluster",
    "Keystone",
    "Kubernetes",
    "Magnum",
    "Neutron",
    "Next",
    "Nova",
    "Octavia",
}
_ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*\x07")
_LIKE_A_NAME = re.compile(r"""\w[-/=]\w|^\W*["'][a-z0-9.]+["']""")
_IPV6 = re.compile(
    r"(?<![\w:])\[?([0-9a-f.]{0,45}:[0-9a-f:.]{0,45}[0-9a-f])(\]:\d+|\])?",
    re.I,
)


def _compiled(*pairs: tuple[str, str]) -> list[tuple[re.Pattern[str], str]]:
    return [(re.compile(pattern, re.I), new) for pattern, new in pairs]


_SECRETS = _compiled(
    (r"-----BEGIN (?s:.*?)(-----END [A-Z ]+-----|$)", _SECRET),
    (r"(?<![\w.-])([\w.-]+):(?!//)[^\s@]{1,256}@", rf"\1:{_SECRET}@"),
    (r"\b(bearer|basic) [\w.~+/=-]{8,}", rf"\1 {_SECRET}"),
    (
        r"(password|passwd|secret|token|[a-z][-_]key|apikey)"
        r"(\\?[\"']? ?[=:] ?)(\\?\"[^\"]*\"|'[^']*'|[^\s,;]+)",
        rf"\1\2{_SECRET}",
    ),
    # Fernet tokens, JSON web tokens, and other long unbroken keys.
    (r"(?-i:\b(gAAAA|eyJ)[\w.=-]{8,})", _SECRET),
    (r"(?<![a-z0-9+])[a-z0-9+]{65,}=*", _SECRET),
)
_ADDRESSES = _compiled(
    (r"\b[a-z][a-z0-9+]{1,20}://[^\s\"'<>]*[^\s\"'<>.,;:)\]]", _ADDRESS),
    (r"(\bhost=|\]@)['\"]?[\w.-]+['\"]?", rf"\1{_ADDRESS}"),
    (r"(?<![\d.])\d{1,3}(\.\d{1,3}){3}(:\d+|/\d+)?(?!\.?\d)", _ADDRESS),
    (r"\b(lookup|dial tcp|dial udp) [\w.-]+(:\d+)?", rf"\1 {_ADDRESS}"),
    (r"(?<![\w.-])([a-z][\w-]*\.)+[a-z][\w-]*:\d{2,5}\b", _ADDRESS),
    (
        r"(?<![\w.-])[\w-]+(\.[\w-]+)*"
        r"\.(svc|local|internal|lan|corp|localdomain)(?![\w/-]|\.\w)",
        _ADDRESS,
    ),
    # These differ from try to try, and would rewrite a steady reason.
    (r"\breq-[0-9a-f-]{36}", "req-..."),
)


def printable(text: str) -> str:
    """Return one line without control, direction or four-byte characters.

    MariaDB's utf8mb3 cannot store the last kind.
    """
    text = _ESCAPES.sub("", text[:_LONGEST_INPUT])
    if not (text.isascii() and text.isprintable()):
        text = "".join(map(_printable_character, text))
    return " ".join(text.split())


def _printable_character(character: str) -> str:
    if character.isspace():
        return " "
    if unicodedata.category(character).startswith("C"):
        return ""
    return "?" if ord(character) > 0xFFFF else character


def redact(text: str) -> str:
    """Return printable text without secrets, for the operator."""
    text = printable(text)
    for pattern, replacement in _SECRETS:
        text = pattern.sub(replacement, text)
    return text


def scrub(text: str) -> str:
    """Return printable text without secrets or addresses, for the tenant.

    Patterns miss things. They only back up the rule that a tenant is shown
    nothing but what is known to be theirs.
    """
    text = redact(text)
    for pattern, replacement in _ADDRESSES:
        text = pattern.sub(replacement, text)
    return _IPV6.sub(_without_ipv6, text)


def _without_ipv6(match: re.Match[str]) -> str:
    try:
        ipaddress.IPv6Address(match[1])
    except ValueError:
        return match[0]
    return _ADDRESS


def without_names(message: str) -> str:
    """Return a controller's message with NAME for each word like a name.

    A name that holds a tenant's words also has a hyphen or a slash, or stands
    in quotes.
    """
    return " ".join(
        "NAME" if _LIKE_A_NAME.search(word) else word
        for word in message.split()
    )


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: max(limit - 3, 0)] + "..."


def quote(text: str) -> str:
    # Scrubbed first: a cut could leave half a secret unrecognised.
    return f'"{shorten(scrub(text), _LONGEST_QUOTE)}"'


def ending(message: str) -> str:
    """Return the end of a sentence: the quoted message, if there is one."""
    message = message.strip()
    if not message.endswith("..."):
        message = message.removesuffix(".")
    return f": {quote(message)}." if message else "."


def one_sentence(text: str) -> str:
    """Return text whose only dot is its last character, without brackets."""
    text = stamp.without_marks(text).rstrip(".")
    text = re.sub(r'\.+(?=")', "", text)
    text = _SENTENCE_END.sub(_with_semicolon, text)
    return text.replace(".", _DOT) + "."


def _with_semicolon(end: re.Match[str]) -> str:
    word = end[1]
    return f"; {word if word in _KEEP_THEIR_CAPITAL else word.lower()}"


def for_the_client(error: str) -> str:
    """Return an error so that ``openstack coe`` shows all of it.

    That shows only what is before the first dot, even one in a name.
    """
    shown = one_sentence(error)
    return f"{shown} In full: {error}" if _DOT in shown else shown


# A dry run names each object again at each of its stages.
@functools.lru_cache(maxsize=10_000)
def _shown(name: str) -> str:
    return shorten(scrub(stamp.without_marks(name)), _LONGEST_NAME)


def names(things: Iterable[object], most: int = _NAMES_SHOWN) -> str:
    """Return the first few names in order, and a count of the rest."""
    ordered = sorted({str(thing) for thing in things})
    shown = ", ".join(map(_shown, ordered[:most]))
    rest = len(ordered) - most
    return f"{shown} and {rest} more" if rest > 0 else shown


def first_name(things: Iterable[object]) -> str:
    """Return one name and a count of the rest, for things that are alike."""
    return names(things, most=1)


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def duration(span: datetime.timedelta) -> str:
    """Write a time span in its largest unit, as ``--older-than`` takes it.

    The number is rounded down.
    """
    seconds = max(int(span.total_seconds()), 0)
    for unit, length in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= 2 * length or (seconds and seconds % length == 0):
            return f"{seconds // length}{unit}"
    return f"{seconds}s"
