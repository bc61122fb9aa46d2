"""Values as people and scanners write them. Each raises a `ValueError` that gives the cause and the remedy."""

import ipaddress
import re

from stockade.network.fields import plain_number
from stockade.network.importing.evidence import Address, Port, address_in

Range = ipaddress.IPv4Network | ipaddress.IPv6Network

_CRITICALITIES = {
    word: value
    for value, words in (
        (
            100.0,
            "critical, very high, most critical, mission critical, business critical, tier 0, tier 1, yes, true, x",
        ),
        (50.0, "high, important, somewhat critical, tier 2"),
        (10.0, "medium, moderate, normal, less critical, tier 3"),
        (1.0, "low, very low, not critical, non critical, tier 4"),
        (0.0, "none, no, false"),
    )
    for word in words.split(", ")
} | {"y": 100.0, "n": 0.0}
PROTOCOL_NUMBERS = {"6": "tcp", "17": "udp"}
_RATINGS = {"low": 1, "medium": 2, "high": 3, "critical": 4, "1": 1, "2": 2, "3": 3, "4": 4}
_YES, _NO = {"yes", "y", "true", "1", "x", "on", "✓"}, {"no", "n", "false", "0", "off"}
_PERMITS = {"allow", "allowed", "permit", "permitted", "accept", "pass", *_YES}
_REFUSES = {"deny", "denied", "drop", "block", "blocked", "reject", *_NO}
_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


def items(text: str) -> list[str]:
    return [item.strip() for item in re.split(r"[,;]", text) if item.strip()]


def amount(text: str) -> float:
    if _THOUSANDS.fullmatch(text):
        raise ValueError("could have a thousands separator or a decimal mark. Write it like 1500 or 1.5")
    if (number := plain_number(text)) < 0:
        raise ValueError("is negative. Write 0 or more")
    return number


def worth(text: str) -> float:
    """A number, or a word for how critical something is, which may follow its rank: `1 - most critical`."""
    words = " ".join(re.findall(r"[a-z]+|\d+", re.sub(r"^\d\W+(?=[a-z])", "", text.lower())))
    if words in _CRITICALITIES:
        return _CRITICALITIES[words]
    if text[0].isalpha():
        raise ValueError("is not a value. Write a number, or one of critical, high, medium, low and none")
    if (bare := text.strip("$€£ ")) != text:  # Money never has three decimals.
        return amount(re.sub(r"[., ](?=\d{3}\b)", "", bare))
    return amount(text)


def yes_or_no(text: str) -> bool:
    if text.lower() not in _YES | _NO:
        raise ValueError("is neither yes nor no. Write one of them")
    return text.lower() in _YES


def permits(text: str) -> bool:
    if text.lower() not in _PERMITS | _REFUSES:
        raise ValueError("is neither allow nor deny. Write one of them")
    return text.lower() in _PERMITS


def matrix_cell(text: str) -> str:
    """In a grid, an X means allowed to some people and blocked to others, so it is left to be refused."""
    word = text.strip().lower()
    return "none" if word in _REFUSES else "any" if word in _PERMITS - {"x"} else text


def is_set(text: str | None) -> bool:
    """For a scanner's flag, which may be absent."""
    return (text or "").strip().lower() in _YES


def access(text: str) -> str:
    word = text.lower()
    if word in _YES or re.fullmatch(r"root|system|sudo|((local|domain|enterprise) )?admin(istrator)?s?", word):
        return "root"
    if word in _NO or word in ("user", "standard"):
        return "user"
    raise ValueError("is not a level of access. Write user or root")


def rating(text: str) -> int:
    return _RATINGS.get(text.strip().lower(), 0)


def rating_of(score: float | None) -> int:
    return sum((score or 0) >= least for least in (0.1, 4, 7, 9))


def cvss_score(text: str, rated: int = 0) -> float:
    """A spreadsheet in another locale turns 7.5 into 75, and 1.0 into 10, which only the rating tells from 10.0."""
    number = plain_number(text)
    if text.isdigit() and (10 < number <= 100 or (number == 10 and rated == 1)):
        return number / 10
    if number > 10:
        raise ValueError("is not a CVSS score. Write a number from 0 to 10, or export the scan again")
    return max(number, 0.0)  # OpenVAS marks a false positive with -1.


def found_inside(check_type: str, family: str) -> bool | None:
    """Whether the scanner logged in for a check. None where the export does not say."""
    if check_type:
        return check_type.lower() == "local"
    return bool(re.search("local security checks|microsoft bulletins", family, re.IGNORECASE)) or None


def port_number(text: str) -> int:
    if not (match := re.fullmatch(r"(\d{1,5})(?:[.,]0+)?", text.strip(), re.ASCII)) or int(match[1]) > 65_535:
        raise ValueError("is not a port. Write a whole number from 0 to 65535")
    return int(match[1])


def port(protocol: str, number: int | None) -> Port | None:
    name = protocol.strip(" .").lower()
    return ("tcp" if name in ("", "http", "https") else PROTOCOL_NUMBERS.get(name, name), number) if number else None


def addresses(text: str) -> list[str]:
    found = []
    for word in re.split(r"[,;|\s]+", re.sub(r"\([^().:]*\)|\s/\s(?=\d+\.)", " ", text)):  # without notes like (eth0)
        start, _, length = word.partition("/")
        if address := address_in(start):
            if length and (whole := address_range(word)).num_addresses > 2 and whole.network_address == address:
                raise ValueError("is a range, not a host's address. In a table of zones, call this column Range")
            found.append(str(address))
        elif word and word.lower() not in ("dhcp", "dynamic", "unknown", "none", "tbd", "?"):
            raise ValueError("is not an IP address. Write it like 10.0.1.5, with commas between several")
    return found


def address_range(text: str) -> Range:
    try:
        return ipaddress.ip_network(re.sub(r"\s*/+\s*|\s+", "/", text.strip()), strict=False)
    except ValueError:
        raise ValueError("is not a range of addresses. Write it like 10.0.1.0/24") from None


def address_span(text: str) -> tuple[Address, Address] | None:
    """The first and last address of `10.0.1.5-10.0.1.9` or `10.0.1.5-9`."""
    start, _, end = (part.strip() for part in text.replace("\u2013", "-").partition("-"))
    first, last = address_in(start), address_in(f"{start.rpartition('.')[0]}.{end}" if end.isdigit() else end)
    return (first, last) if first and last and first.version == last.version and int(first) <= int(last) else None


def number_text(number: float) -> str:
    return f"{number:.15g}"
