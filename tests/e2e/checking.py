"""What the tests of verdicts share: ways to record a change, and to read the JSON report on it."""

INSTRUCTIONS = "runtime/instructions:u"


def by_test(report):
    return {result["test"]: result for result in report["results"]}


def verdicts(report):
    return {result["test"]: (result["verdict"], result["pass"]) for result in report["results"]}


def said(report, kind):
    return [f"{notice['text']} / {notice['hint']}" for notice in report["notices"] if notice["kind"] == kind]


def change(repo, before, after, message="Change", **series):
    """Records before on HEAD and after on a new commit. Gives the baseline's commit."""
    baseline = repo.head()
    repo.record(before, **series)
    repo.commit(message)
    repo.record(after, **series)
    return baseline


def import_rows(place, columns, *rows):
    lines = [f"commit,env,test,way,metric,value{columns}", *(",".join(map(str, fields)) for fields in rows)]
    place.perfward("import", place.write("../rows.csv", "\n".join(lines) + "\n"))
