"""The command line itself: help, and the errors that come before any work."""

import pytest
from support import verbs


def test_every_verb_has_help_with_examples(place):
    assert {"run", "check", "accept"} <= set(verbs(place))
    for verb in verbs(place):
        examples = place.perfward(verb, "--help").stdout.split("\nExamples:\n")[1]
        assert f"perfward {verb}" in examples


@pytest.mark.parametrize(
    "words, message",
    [
        (["chek"], "the nearest is 'check'"),
        (["check", "--strickt"], "the nearest is --strict"),
        (["check", "--baseline"], "needs a value"),
        (["run"], "run needs a command"),
        (["run", "-r", "0", "true"], "'0' is not a whole number"),
        (["run", "--timeout", "soon", "true"], "'soon' is not a number"),
        (["parse", "a", "b"], "does not expect 'b'"),
    ],
)
def test_bad_usage_is_125_with_its_cause(place, words, message):
    assert message in place.perfward(*words, status=125).stderr


def test_output_that_cannot_be_written_fails_the_command(place):
    with open("/dev/full", "w") as full:
        assert "No space left" in place.perfward("--help", stdout=full, status=125).stderr
