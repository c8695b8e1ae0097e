"""Where the commits of the HTML page link to. No test here starts a browser or uses the network."""

import json
import re

import pytest

SECRET = "hunter2"


@pytest.fixture
def links_of(repo):
    repo.record({"parse": 5})

    def find(*words, **options):
        page = repo.perfward("report", "-o", "-", *words, **options).stdout
        assert SECRET not in page
        return json.loads(re.search(r'type="application/json">(.*?)</script>', page, re.S)[1])[0]["links"]

    return find


def test_the_address_of_origin_gives_the_links_or_none(repo, links_of):
    github = "https://github.com/o/r/commit/{commit}"
    expected = {
        "git@github.com:o/r.git": github,
        "GitHub.com:/o/r/": github,
        "git@github.com-work:o/r.git": github,
        "ssh://git@ssh.github.com:443/o/r.git": github,
        "git://github.com/o/r": github,
        f"https://x-access-token:{SECRET}@github.com/o/r.git/": github,
        f"https://me@example.invalid:{SECRET}@github.com/o/r": github,
        f"https://github.com/o/r.git?token={SECRET}": github,
        "ssh://git@gitlab.example.invalid:2222/a/b/r.git": "https://gitlab.example.invalid/a/b/r/-/commit/{commit}",
        f"http://{SECRET}@forge:3000/o/r.git": "http://forge:3000/o/r/commit/{commit}",
        "git@bitbucket.org:o/r.git": "https://bitbucket.org/o/r/commits/{commit}",
        "git@ssh.dev.azure.com:v3/o/p/r": "https://dev.azure.com/o/p/_git/r/commit/{commit}",
        f"https://me:12/{SECRET}@github.com/o/r": None,
        f"me:{SECRET}@github.com:o/r": None,
        "work:o/r": None,
        "/srv/git/r.git": None,
        "../a.b:c": None,
        "file:///srv/r.git": None,
        "javascript://github.com/%0aalert(1)": None,
        "helper::https://github.com/o/r": None,
    }
    found = {}
    for address in expected:
        repo.git("config", "remote.origin.url", address)
        found[address] = links_of()["commit"]
    assert found == expected


def test_without_origin_the_remote_of_the_branch_serves(repo, links_of):
    assert links_of() == {"commit": None, "range": None, "line": None}
    repo.git("remote", "add", "upstream", "git@gitlab.com:o/r.git")
    repo.git("config", "branch.main.remote", "upstream")
    assert links_of()["range"] == "https://gitlab.com/o/r/-/compare/{since}...{commit}"


def test_a_flag_or_a_variable_overrides_the_remote(repo, links_of):
    repo.git("remote", "add", "origin", "git@github.com:o/r.git")
    assert links_of("--forge-url", "none")["commit"] is None
    assert (
        links_of(env={"PERFWARD_FORGE_URL": "https://gitlab.com/x/y/"})["line"]
        == "https://gitlab.com/x/y/-/blob/{commit}/{file}#L{line}"
    )
    found = links_of("--forge-url", f"https://me:{SECRET}@git.example.invalid/r.git/commit/?id={{commit}}")
    assert found == {
        "commit": "https://git.example.invalid/r.git/commit/?id={commit}",
        "range": None,
        "line": None,
    }


@pytest.mark.parametrize(
    "address", ["javascript:alert(1)", "git@github.com:o/r", f"https://me:a/{SECRET}@h/r", "https://"]
)
def test_an_address_that_is_not_of_the_web_is_refused_and_not_repeated(repo, address):
    error = repo.perfward("report", "-o", "-", "--forge-url", address, status=125).stderr
    assert "--forge-url needs an address of the form http[s]://HOST/PATH" in error
    assert SECRET not in error
