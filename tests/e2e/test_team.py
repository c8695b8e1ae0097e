"""A short run of the simulated team of bench/team.py, which knows the true verdict of each CI job."""

from support import PERFWARD, ROOT, needs, needs_exact

SEED = 7
JOBS = 45

# For each entry, some job must be of all its kinds. A change to the simulation may need another seed.
WANTED = [
    {"GitHub test merge"},
    {"GitHub head", "target has moved"},
    {"GitHub trunk"},
    {"GitLab test merge"},
    {"GitLab head"},
    {"GitLab trunk"},
    {"plain branch"},
    {"plain trunk"},
    {"fork"},
    {"text after a failure", "red request"},
    {"rebased"},
    {"target merged in"},
    {"merge commit"},
    {"rebase merge"},
    {"queue"},
    {"request to a release"},
    {"unmeasured parent"},
    {"red trunk"},
    {"improvement"},
    {"renamed test"},
    {"base never measured"},
    {"base from an older compiler", "red request"},
    {"base from an older compiler", "green trunk"},
    {"allowed by a message"},
    {"allowed by a file"},
    {"allowed by the description"},
    {"squash", "allowed by a dropped description", "target has moved", "green trunk"},
]


@needs_exact
@needs("cc")
def test_every_job_of_a_team_gets_its_true_verdict(place, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "bench")
    import team

    outcomes = []
    team.simulate(place.path, PERFWARD, SEED, JOBS, outcomes.append, place.env)

    wrong = [team.describe(outcome, SEED) for outcome in outcomes if outcome.faults]
    assert not wrong, "\n".join(wrong)
    assert [kinds for kinds in WANTED if not any(kinds <= outcome.kinds for outcome in outcomes)] == []
    assert [outcome.number for outcome in outcomes if outcome.has_built_needlessly] == []
