"""The build checks the exact counter's tool, and keeps only what is right. Here its source is made wrong."""

import shutil

import pytest
from exact import RUN, counts, on_x86, with_core_alone
from support import EXACT_TOOL, ROOT, SANITIZED, needs, needs_exact

pytestmark = [needs_exact, on_x86]

TOOL = "build/src/vgtool/perfward-exact"


def spoil(place, name, right, wrong):
    path = place.path / "src/vgtool" / name
    assert right in path.read_text()
    path.write_text(path.read_text().replace(right, wrong))


@pytest.mark.slow
@pytest.mark.skipif(SANITIZED, reason="it makes a build of its own")
@needs("meson", "ninja")
def test_a_wrong_part_is_left_out(place):
    for name in "bench cmd completions docs examples schema src tests".split():
        shutil.copytree(ROOT / name, place.path / name)
    for name in "CHANGES LICENSE README.md meson.build meson_options.txt".split():
        shutil.copy(ROOT / name, place.path)
    place.call("meson", "setup", "build")

    def built_part(status=0):
        """Which build of the tool is kept, and what the build says."""
        said = place.call("ninja", "-C", "build", TOOL.removeprefix("build/"), status=status).stdout
        kept = [file.read_bytes() for file in place.path.glob("build/src/vgtool/**/perfward-exact")]
        parts = [part for part in ("tuned", "core") if (place.path / f"{TOOL}-{part}").read_bytes() in kept]
        assert len(kept) == 2 * len(parts)
        return parts, said

    assert built_part()[0] == ["tuned"]

    # The flags are no longer restored.
    spoil(place, "amd64/copy.c", "0x04, 0x7f, 0x9e", "0x04, 0x00, 0xf8")
    parts, said = built_part()
    assert parts == ["core"] and "tuned part is wrong" in said
    place.call("meson", "test", "-C", "build", "--no-rebuild", "exact_core")
    place.call("meson", "test", "-C", "build", "--no-rebuild", "exact_tuned", status=1)

    spoil(place, "fault.c", "slot_page[0] += uncounted;", "")
    parts, said = built_part()
    assert not parts and "runs 58 instructions, but the tool counts" in said and "is left out" in said

    place.call("meson", "configure", "build", "-Dexact=enabled")
    built_part(status=1)


def test_this_build_has_kept_the_tuned_part():
    assert EXACT_TOOL.read_bytes() == EXACT_TOOL.with_name("perfward-exact-tuned").read_bytes()


def test_a_verdict_says_when_only_one_side_had_the_tuned_part(repo):
    repo.perfward(*RUN, "true")
    repo.commit()
    repo.call(with_core_alone(repo), *RUN, "true")
    first, second = counts(repo)
    assert first == second
    done = repo.perfward("check")
    assert "portable core" in done.stdout + done.stderr
