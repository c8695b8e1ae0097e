"""Completion in the real bash, zsh and fish, and its agreement with --help."""

import os
import pty
import re
import select
import subprocess

import pytest
from support import PATIENCE_S, ROOT, needs, verbs

SCRIPTS = ROOT / "completions"
BASH_COMPLETION = "/usr/share/bash-completion/bash_completion"

# Ctrl-T prints the line being edited between marks, and clears it.
START_UP = {
    "bash": f"""
        source {BASH_COMPLETION}; source '{SCRIPTS}/perfward.bash'
        bind -x '"\\C-t": printf "<%s%s>" line: "$READLINE_LINE"; READLINE_LINE='
    """,
    "zsh": f"""
        fpath+=('{SCRIPTS}'); autoload compinit; compinit -u -D
        show() {{ printf "<%s%s>" line: "$BUFFER"; BUFFER= }}; zle -N show; bindkey -e; bindkey '^T' show
    """,
}

# What is typed before Tab, and what its last word then is.
CASES = {
    "perfward che": "check",
    "perfward --vers": "--version",
    "perfward help acc": "accept",
    "perfward check --stri": "--strict",
    "perfward check --format mark": "markdown",
    "perfward check --format=mark": "--format=markdown",
    "perfward check --baseline feat": "feature",
    "perfward check --allow-file note": "notes.txt",
    "perfward check --allow-file=note": "--allow-file=notes.txt",
    "perfward check -o json=note": "json=notes.txt",
    "perfward check --window max-rss=2% --verb": "--verbose",
    "perfward parse note": "notes.txt",
    "perfward run --cwd no": "north/",
    "perfward run -sn check --regi": "--region",
    "perfward run --name note": "note",
    "perfward run -- perfwar": "perfward",
    "perfward run -e instructions:u --name=x -- perfward che": "check",
    "perfward run -s perfward check --form": "--format",
}


def press_tab(place, shell, lines):
    """Types each line and a Tab on a terminal, and returns what the lines became."""
    place.write(
        "../home/.zshrc" if shell == "zsh" else "../home/.bashrc", START_UP[shell] + "PS1='ready> '\n"
    )
    ours, theirs = pty.openpty()
    argv = ["setsid", "--ctty", shell, "-i", *(["-d"] if shell == "zsh" else [])]
    env = place.env | {"TERM": "dumb"}
    child = subprocess.Popen(argv, cwd=place.path, env=env, stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)

    def read_until(pattern):
        screen = b""
        while not (found := re.search(pattern, screen, re.DOTALL)):
            assert select.select([ours], [], [], PATIENCE_S)[0], screen
            screen += os.read(ours, 4096)
        return found[1].decode()

    try:
        read_until(b"(ready> )")
        results = []
        for line in lines:
            os.write(ours, line.encode() + b"\t\x14")
            results.append(read_until(b"<line:(.*?)>" + (b".*ready> " if shell == "bash" else b"")))
        return results
    finally:
        child.kill()
        child.wait()
        os.close(ours)


def last_words(place, shell, lines):
    if shell != "fish":
        return [line.split()[-1] for line in press_tab(place, shell, lines)]
    script = "source $argv[1]; for line in $argv[2..-1]; complete -C $line; echo @; end"
    answers = place.call("fish", "-c", script, SCRIPTS / "perfward.fish", *lines).stdout.split("@\n")
    words = []
    for line, answer in zip(lines, answers, strict=False):
        typed = line.split()[-1]
        offers = [offer.split("\t")[0] for offer in answer.splitlines() if offer.startswith(typed)]
        words.append(os.path.commonprefix(offers) or typed)
    return words


@pytest.fixture(params=[pytest.param(name, marks=needs(name)) for name in ("bash", "zsh", "fish")])
def shell(request):
    if request.param == "bash" and not os.path.exists(BASH_COMPLETION):
        pytest.skip("not installed: bash-completion")
    return request.param


def options_in_help(place, verb):
    text = place.perfward(verb, "--help").stdout.split("\nExamples:")[0]
    return re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", text, re.MULTILINE)


def offered(place, *words):
    kind, *lines = place.perfward("complete", "--", *words).stdout.splitlines()
    assert kind == "words"
    return [line.split("\t")[0] for line in lines]


def test_the_offers_are_the_verbs_and_options_of_help(place):
    assert offered(place, "") == verbs(place)
    for verb in verbs(place):
        assert offered(place, verb, "--") == options_in_help(place, verb)


def test_tab_completes_each_kind_of_word(repo, shell):
    repo.git("branch", "feature")
    repo.write("notes.txt", "")
    repo.write("north/file", "")
    assert dict(zip(CASES, last_words(repo, shell, CASES), strict=True)) == CASES


def test_tab_completes_an_option_of_every_verb(place, shell):
    longest = {verb: max(options_in_help(place, verb), key=len) for verb in verbs(place)}
    lines = [f"perfward {verb} {option[:-1]}" for verb, option in longest.items()]
    for line, word, option in zip(lines, last_words(place, shell, lines), longest.values(), strict=True):
        assert word == option or len(offered(place, *line.split()[1:])) > 1


def test_the_name_of_a_branch_stays_text(repo, shell):
    repo.git("branch", "odd$(touch${IFS}ran)")
    (word,) = last_words(repo, shell, ["perfward check --baseline od"])
    assert word.replace("\\", "") == "odd$(touch${IFS}ran)"
    assert not (repo.path / "ran").exists()


@pytest.mark.parametrize(
    "words, answer",
    [
        (["run", "-n", "--", ""], "command 4\n"),
        (["run", "-nparse", "ls", "--"], "command 3\n"),
        (["explain", "parse", "--", "mes"], "command 4\n"),
        (["check", "--", "--"], "words\n"),
        (["check", "--nonsense=x"], "words\n"),
        (["nonsense", ""], ""),
    ],
)
def test_words_are_read_as_the_verb_would_read_them(place, words, answer):
    assert place.perfward("complete", "--", *words).stdout == answer
