"""The man pages, as man shows them, say what --help and docs/ say."""

import re

import pytest
from support import BUILD, ROOT, needs, verbs

PAGES = BUILD / "docs/man"

pytestmark = [
    needs("man"),
    pytest.mark.skipif(not (PAGES / "perfward.1").exists(), reason="the man pages are not built"),
]


def squeezed(text):
    """Without the blanks and the typographic marks in which a page may differ from its source."""
    return re.sub(r"\s", "", text).translate(str.maketrans("‐−‘’˜ˆ", "--`'~^"))


def shown(place, page):
    done = place.call("man", "--warnings", "-l", PAGES / page, env={"MANWIDTH": "200"})
    assert done.stderr == ""
    return squeezed(done.stdout)


def test_each_verb_has_a_page_with_all_of_its_help(place):
    overview = shown(place, "perfward.1")
    for verb in verbs(place):
        assert f"perfward-{verb}(1)" in overview
        page = shown(place, f"perfward-{verb}.1")
        assert re.search(f"NAMEperfward-{verb}-[a-z].*SYNOPSIS", page)
        text = place.perfward(verb, "--help").stdout
        for section in re.split(r"^Usage: |^Options:$|^Examples:$|\n\n", text, flags=re.MULTILINE):
            assert squeezed(section).replace("`", "") in page.replace("`", "")


@pytest.mark.parametrize(
    "page, source", [("perfward.ini.5", "configuration.md"), ("perfward-region.3", "regions.md")]
)
def test_a_page_from_the_manual_keeps_its_code_to_the_letter(place, page, source):
    text = shown(place, page)
    blocks = re.split(r"^```.*$", (ROOT / "docs" / source).read_text(), flags=re.MULTILINE)
    prose = re.sub(r"^(#.*|\|.*\n\| ---.*)$", "", "".join(blocks[::2]), flags=re.MULTILINE)
    code = blocks[1::2] + re.findall(r"`([^`]+)`", prose.replace(r"\|", "|"))
    assert len(code) > 30
    assert [piece for piece in code if squeezed(piece) not in text] == []
