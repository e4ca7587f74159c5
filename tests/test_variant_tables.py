"""A variant's traits are declared once, in its table entry, and nothing guesses them."""

import re

import pytest

from futexlab.catalogue import own_variants
from futexlab.model.variant_tables import known_traits, library_tables, without_comments
from futexlab.support import assets

ENTRIES = [entry for table in library_tables().values() for entry in table.entries]
CONSTANT = rf"\bRTF_(?:{'|'.join(entry.constant for entry in ENTRIES)})\b"
ORDER = r"(?:<=|>=|<|(?<!-)>|\.\.\.|[-+](?![-+>]))"
PART_OF_A_NAME = r"\b(?:strncmp|strncasecmp|strstr|memcmp|fnmatch)\([^;]*rtf_variant_name\("
GUESSES = re.compile(
    "|".join(
        [
            rf"{ORDER}\s*{CONSTANT}",
            rf"{CONSTANT}\s*{ORDER}",
            r"\bvariant\s*(?:[<>]=?\s*|[!=]=\s*(?!0))\d",
            rf"\([^()]*{CONSTANT},\s*{CONSTANT}\s*\)",
            PART_OF_A_NAME,
            r"\bstrcmp\([^;]*rtf_variant_name\(",
        ]
    )
)


def test_no_c_source_goes_by_a_range_of_numbers_or_by_a_name():
    sources = sorted((assets.root() / "workloads").rglob("*.[ch]"))
    assert len(sources) > 100
    found = {str(path): GUESSES.findall(without_comments(path.read_bytes())) for path in sources}
    assert not {path: guesses for path, guesses in found.items() if guesses}


@pytest.mark.parametrize(
    "guess",
    [
        "return variant <= RTF_PRIO_PROTECT;",
        "return RTF_PCP < variant;",
        "case RTF_SYSCALL ... RTF_MONITOR:",
        "index = attr->variant - RTF_MPCP_ORIG;",
        "return variant_within(RTF_FULOCK, RTF_FULOCK_KCO);",
        "for (int variant = 1; variant < 64; variant++)",
        "return mutex->variant == 17;",
        'return !strncmp(rtf_variant_name(variant), "pcp", 3);',
    ],
)
def test_a_guess_is_noticed(guess):
    assert GUESSES.search(guess)


def test_the_manual_has_a_row_for_each_trait():
    manual = (assets.root() / "docs" / "library.md").read_text()
    section = manual.partition("## Traits")[2].partition("\n## ")[0]
    assert sorted(re.findall(r"^\| `(RTF_\w+)` \|", section, re.MULTILINE)) == sorted(
        known_traits()
    )


def test_python_and_c_reserve_the_same_numbers_for_users():
    base = (assets.root() / "workloads/librtfutex/include/rtfutex/base.h").read_text()
    abi = (assets.root() / "drivers/rtfutex/include/uapi/linux/rtfutex.h").read_text()
    value = {name: int(n) for name, n in re.findall(r"#define (\w+)\s+(\d+)\n", base + abi)}

    assert range(value["RTF_FIRST_OWN_NUMBER"], value["RTF_NUMBERS"]) == own_variants.NUMBERS
    assert max(entry.number for entry in ENTRIES) < value["RTF_FIRST_OWN_NUMBER"]
    spare = value["RTFUTEX_MAX_FAMILIES"] - value["RTFUTEX_FAMILIES"]
    assert range(spare) == own_variants.KERNEL_FAMILIES
