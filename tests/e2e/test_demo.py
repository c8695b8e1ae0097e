"""The story of the README, on a real program."""

import platform

from support import BUILD, ROOT


def test_the_demo_passes_fails_and_passes_again(place):
    story = place.call(ROOT / "tools/demo", env={"PERFWARD_BUILD": str(BUILD)}).stdout
    assert "Lower bound" in story
    if "runtime/instructions" in story and platform.machine() == "x86_64":
        assert "+2.0" in story and "cause: main at collatz.c" in story
    assert story.count("Metric Increase") >= 2
    assert not list(place.scratch.iterdir())
