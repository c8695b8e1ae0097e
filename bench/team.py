"""Simulates a team whose CI jobs run `perfward gate --pull --push` in shallow clones of a real remote, and
counts the jobs whose verdict is not the true one.

The team acts on the true verdicts, so a seed gives the same history whatever perfward says."""

import argparse
import json
import os
import random
import shutil
import subprocess
import tempfile
import textwrap
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from harness import PERFWARD, report
from team_ci import Job, Request, script
from team_project import PARTS, Compiler, Model, Repository, Truth, allowance

T = TypeVar("T")

MOST_OPEN_REQUESTS = 4
TOLERANCE = 0.002  # A reported change may be this far from the true one.
PATIENCE_S = 180


@dataclass
class Outcome:
    number: int
    kinds: set[str]
    faults: dict[str, str]  # The keys are verdict, base and change.
    builds: int
    reasons: list[str]  # They say why the base was built, in perfward's words.
    account: str

    @property
    def has_built_needlessly(self) -> bool:
        return self.builds > 1 and not self.kinds & {"base never measured", "base from an older compiler"}


class Finished(Exception):
    """The last job has run."""


def find_faults(truth: Truth, status: int, document: Mapping[str, Any]) -> dict[str, str]:
    """Release 0.1.0 names no base, which is no fault."""
    faults = {}
    results = document.get("results", [])
    failing = {result["test"] for result in results if not result["pass"]}
    if status != bool(truth.failing) or failing != truth.failing:
        faults["verdict"] = (
            f"status {status} fails {sorted(failing)}, but {sorted(truth.failing)} should fail"
        )
    if document.get("base", truth.base) != truth.base:
        faults["base"] = f"{document['base']} ({document['base_why']}) should be {truth.base}"
    changes = {r["test"]: r["deviation"] for r in results if r["metric"] == "runtime/instructions:exact"}
    for test, change in truth.changes.items():
        if changes.get(test) is None or abs(changes[test] - change) > TOLERANCE:
            faults["change"] = f"that of {test} is {changes.get(test)}, but should be {change:.4f}"
    return faults


@dataclass
class Runner:
    """Runs jobs, and holds each against the truth."""

    folder: Path
    perfward: Path
    repository: Repository
    compiler: Compiler
    model: Model
    limit: int
    on_outcome: Callable[[Outcome], object]
    count: int = field(default=0, init=False)

    def run(self, job: Job, base: str) -> Truth:
        repository, version = self.repository, self.compiler.version
        truth = self.model.judge(job.commit, base, job.description or "", version)
        notes = repository.git("-C", str(repository.remote), "for-each-ref", "refs/notes/perfward")[:40]
        text = script(job, self.perfward, repository.remote, repository.fork)
        builds = self.compiler.builds()
        done = self.execute(text)
        document = json.loads(done.stdout or "{}")
        if not job.is_fork:
            self.model.note_push(job.commit, base, version)

        notices = document.get("notices", [])
        colour = f"{'red' if truth.failing else 'green'} {'request' if job.request else 'trunk'}"
        kinds = job.kinds | truth.kinds | {colour, f"{job.service} {job.event}"}
        kinds |= {"fork"} if job.is_fork else set()
        account = [
            f"commit {job.commit}, true base {base}",
            f"compiler {version}, notes before the job {notes or 'none'}",
            *(f"notice {notice['kind']}: {notice['text']}" for notice in notices),
            *(f"stderr: {line}" for line in done.stderr.splitlines()),
            *(f"$ {line}" for line in text.splitlines()),
        ]
        built = [notice["text"] for notice in notices if notice["kind"] == "base-measured"]
        self.count += 1
        self.on_outcome(
            Outcome(
                self.count,
                kinds,
                find_faults(truth, done.returncode, document),
                self.compiler.builds() - builds,
                [remark.partition("because ")[2].partition(":")[0] for remark in built],
                "\n".join(account),
            )
        )
        if self.count == self.limit:
            raise Finished
        return truth

    def execute(self, text: str) -> subprocess.CompletedProcess[str]:
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()
        env = self.repository.env
        return subprocess.run(
            ["sh", "-c", text],
            cwd=self.folder,
            env=env | {"PATH": f"{self.compiler.folder}:{env['PATH']}"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE_S,
        )


class Team:
    """Decides what happens next."""

    def __init__(self, seed: int, runner: Runner) -> None:
        self.random = random.Random(seed)
        self.decks: dict[str, list[Any]] = {}
        self.runner, self.repository, self.model = runner, runner.repository, runner.model
        self.trunks = {"main": self.repository.root}
        self.requests: list[Request] = []
        self.late_jobs: list[Job] = []
        self.n_requests = 0
        self.renamer: Request | None = None
        for remote in (self.repository.remote, self.repository.fork):
            self.repository.publish({"refs/heads/main": self.repository.root}, remote)

    def draw(self, deck: str, cards: Sequence[T]) -> T:
        """Deals from a shuffled deck, so that even a short run sees every choice."""
        if not self.decks.get(deck):
            self.decks[deck] = self.random.sample(cards, len(cards))
        card: T = self.decks[deck].pop()
        return card

    def one_in(self, count: int, deck: str) -> bool:
        return self.draw(deck, range(count)) == 0

    def work(self) -> None:
        actions = [self.open_request] * 4 + [self.revise_request] * 4 + [self.land_request] * 5
        actions += [self.push_to_trunk] * 2 + [self.upgrade_compiler, self.cut_release]
        while True:
            waiting, self.late_jobs = self.late_jobs, []
            self.draw("action", actions)()
            for job in waiting:
                self.runner.run(job, self.model.base_of_trunk(job.commit))

    # These methods make commits.

    def change(self, parent: str, what: str, request: Request | None = None) -> str:
        repository = self.repository
        part = self.random.choice(PARTS)
        if what == "rename" and request and self.may_rename(request):
            self.renamer = request
            renamed = repository.commit(parent, "Rename a test", repository.renaming(parent, part))
            return self.change(renamed, "planted", request) if self.one_in(2, "slower too") else renamed
        if what in ("text", "rename"):
            return repository.commit(parent, "Reword a note", {})

        # The costs are held near where they began, so that a long run does not slow down.
        steps = self.random.randint(1, 2) if what == "slight" else self.random.randint(8, 30)
        if what == "faster":
            levels = repository.levels(parent)
            part = max(PARTS, key=levels.__getitem__)
            steps = -max(steps, levels[part] // 2)
        commit = repository.commit(parent, f"Change {part}", repository.step_file(part, steps))
        return self.allow(commit, part, request) if what == "allowed" else commit

    def may_rename(self, request: Request) -> bool:
        """Two renames that do not know of each other would conflict."""
        if self.renamer:
            return self.renamer is request
        return self.repository.names(request.head) == self.repository.names(self.trunks[request.target])

    def allow(self, head: str, part: str, request: Request | None) -> str:
        """A fork cannot push what a description allows, so it uses a place that lasts."""
        repository = self.repository
        name = repository.names(head)[part]
        if request and not request.is_fork and self.one_in(2, "description"):
            request.description += allowance([name])
            return head
        if self.one_in(2, "file"):
            return repository.commit(head, "Allow a change", repository.allowance_file(name))
        return repository.commit(head, f"Allow a change\n\n{allowance([name])}", {})

    def add_work(self, request: Request) -> None:
        cards = ["text", "slight", "faster", "planted", "planted", "allowed", "allowed", "rename"]
        request.head = self.change(request.head, self.draw("work", cards), request)

    def mend(self, request: Request, by_allowing: bool) -> None:
        """Allows or takes back what made each failing test slower."""
        repository = self.repository
        for part in sorted(name.split("-")[0] for name in request.failing or ()):
            if by_allowing:
                request.head = self.allow(request.head, part, request)
                continue
            base = repository.merge_base(request.head, self.trunks[request.target])
            steps = repository.added(base, request.head, f"steps/{part}_[0-9]*")
            request.head = repository.commit(request.head, f"Mend {part}", dict.fromkeys(steps))

    # These methods start jobs.

    def move_trunk(self, trunk: str, commit: str, *kinds: str) -> None:
        self.trunks[trunk] = commit
        self.repository.publish({f"refs/heads/{trunk}": commit})
        fate = self.draw("trunk's job", ["runs"] * 5 + ["cancelled"] * 2 + ["late"])
        if fate == "cancelled":
            return

        # A plain clone can only have the branch's tip, and cannot know that a branch is protected.
        service = self.draw("trunk's service", ["GitHub", "GitLab", "plain"])
        if service == "plain" and (fate == "late" or trunk.startswith("stable-")):
            service = "GitHub"
        job = Job(service, "trunk", commit, trunk, has_event_file=self.one_in(2, "event"), kinds=set(kinds))
        if trunk != "main":
            job.kinds.add("protected branch" if job.is_protected else "branch among the trunks")
        if fate == "late":
            job.kinds.add("late")
            self.late_jobs.append(job)
            return
        base = self.model.base_of_trunk(commit)
        if base != self.repository.git("rev-parse", f"{commit}^"):
            job.kinds.add("unmeasured parent")
        self.runner.run(job, base)

    def choose_pipeline(self, request: Request) -> tuple[str, str]:
        """A job that is told of no request takes the default branch of its own remote for the target."""
        pipelines = [(service, event) for service in ("GitHub", "GitLab") for event in ("test merge", "head")]
        if request.is_fork or request.target != "main":
            return self.draw("request's pipeline", pipelines)
        return self.draw("pipeline", pipelines + [(name, "branch") for name in ("GitHub", "GitLab", "plain")])

    def push_request(self, request: Request, *kinds: str) -> None:
        repository, tip = self.repository, self.trunks[request.target]
        merged = repository.merge(tip, request.head)
        refs = {f"refs/pull/{request.number}/head": request.head, f"refs/pull/{request.number}/merge": merged}
        branch = {f"refs/heads/{request.branch}": request.head}
        repository.publish(refs if request.is_fork else refs | branch)
        if request.is_fork:
            repository.publish(branch, repository.fork)
        request.failing = None
        if self.one_in(8, "request's job"):
            return

        service, event = self.choose_pipeline(request)
        if request.is_fork and service == "GitLab":
            event = "head"
        commit = merged if event == "test merge" else request.head
        job = Job(service, event, commit, request.branch, request, tip, kinds=set(kinds))
        job.merge_base, job.test_merge = repository.merge_base(request.head, tip), merged
        job.has_event_file = self.one_in(2, "event")
        if self.one_in(8, "overtaken"):
            self.push_to_trunk(request.target)
        if job.merge_base != self.trunks[request.target]:
            job.kinds.add("target has moved")
        if request.target != "main":
            job.kinds.add("request to a release")
        request.base = repository.merge_base(commit, self.trunks[request.target])
        request.failing = self.runner.run(job, request.base).failing

    # These methods are the team's actions.

    def choose_trunk(self) -> str:
        return list(self.trunks)[-1] if self.one_in(5, "trunk") else "main"

    def open_request(self) -> None:
        if len(self.requests) == MOST_OPEN_REQUESTS:
            return self.land_request()
        self.n_requests += 1
        target = self.choose_trunk()
        request = Request(self.n_requests, target, self.trunks[target], self.one_in(5, "fork"))
        self.requests.append(request)
        for _ in range(self.random.randint(1, 2)):
            self.add_work(request)
        self.push_request(request)

    def revise_request(self, request: Request | None = None) -> None:
        if not self.requests:
            return self.open_request()
        repository = self.repository
        request = request or self.random.choice(self.requests)
        tip = self.trunks[request.target]
        if repository.merge_base(request.head, tip) != tip and not self.one_in(3, "stay behind"):
            if self.one_in(2, "rebase"):
                request.head = repository.rebase(tip, request.head)
                return self.push_request(request, "rebased")
            request.head = repository.merge(request.head, tip)
            return self.push_request(request, "target merged in")
        if not request.failing:
            self.add_work(request)
            return self.push_request(request)

        answer = self.draw("answer", ["text after a failure", "fixed", "allowed after a failure"])
        if answer == "text after a failure":
            request.head = self.change(request.head, "text")
        else:
            self.mend(request, by_allowing=answer != "fixed")
        self.push_request(request, answer)

    def land_request(self) -> None:
        """A request needs a finished job to land, but now and then it lands although that was red."""
        if not self.requests:
            return self.open_request()
        request = next((ready for ready in self.requests if ready.failing == set()), self.requests[0])
        if request.failing is None:
            return self.push_request(request)
        if request.failing and not self.one_in(4, "override"):
            return self.revise_request(request)

        way = self.draw("landing", ["squash", "squash", "merge commit", "rebase merge", "queue"])
        if way == "queue" and not request.failing:
            return self.land_by_queue(request.target)
        way = "squash" if way == "queue" else way
        tip = self.trunks[request.target]
        kinds = [way] if request.base == tip else [way, "target has moved"]
        commit = self.join(request, tip, way)
        self.close(request)
        self.move_trunk(request.target, commit, *kinds)

    def join(self, request: Request, tip: str, way: str) -> str:
        """Half of the squashes drop the commits' messages, and all ways drop the description."""
        repository = self.repository
        messages = repository.messages(self.trunks[request.target], request.head)
        if way == "squash":
            keeps = request.is_fork or self.one_in(2, "keep messages")
            body = textwrap.indent(messages, "    ") if keeps else ""
            commit = repository.squash(tip, request.head, f"Land {request.branch}\n\n{body}")
        elif way == "merge commit":
            commit = repository.merge(tip, request.head)
        else:
            commit = repository.rebase(tip, request.head)
        if not request.is_fork:
            self.model.note_landing(commit, request.description, messages)
        return commit

    def land_by_queue(self, target: str) -> None:
        """Each green request is built on the one ahead of it, and leaves the queue if it fails there."""
        repository, service = self.repository, self.draw("queue's service", ["GitHub", "GitLab"])
        base = tip = self.trunks[target]
        for request in [r for r in self.requests if r.target == target and r.failing == set()]:
            way = self.draw("queue's landing", ["squash", "merge commit", "rebase merge"])
            commit = self.join(request, tip, way if service == "GitHub" else "merge commit")
            branch = f"gh-readonly-queue/{target}/pr-{request.number}-{tip}"
            ref = f"refs/heads/{branch}" if service == "GitHub" else f"refs/trains/{request.number}"
            job = Job(
                service, "queue", commit, branch, request, tip, repository.merge_base(request.head, base)
            )
            job.has_event_file = self.one_in(2, "event")
            job.kinds = {"queue"} if tip == base else {"queue", "behind another in the queue"}
            repository.publish({ref: commit})
            request.failing = self.runner.run(job, base).failing
            repository.publish({ref: None})
            if not request.failing:
                repository.publish({f"refs/trains/{target}": commit})
                self.close(request)
                tip = commit
        if tip != base:
            self.move_trunk(target, tip, "landed by the queue")

    def close(self, request: Request) -> None:
        self.requests.remove(request)
        if self.renamer is request:
            self.renamer = None
        remote = self.repository.fork if request.is_fork else None
        self.repository.publish({f"refs/heads/{request.branch}": None}, remote)

    def push_to_trunk(self, trunk: str | None = None) -> None:
        trunk = trunk or self.choose_trunk()
        what = self.draw("trunk's work", ["allowed", "faster", "planted", "allowed", "faster", "text"])
        self.move_trunk(trunk, self.change(self.trunks[trunk], what))

    def upgrade_compiler(self) -> None:
        compiler = self.runner.compiler
        ratio = self.random.uniform(1.05, 1.25)
        compiler.upgrade(ratio if compiler.factor <= 1 else 1 / ratio)

    def cut_release(self) -> None:
        """perfward.ini names one kind of release branch as a trunk, and the service protects the other."""
        if len(self.trunks) > 1 and not self.one_in(3, "release"):
            return
        name = f"{self.draw('kind of release', ['release', 'stable'])}-{len(self.trunks)}"
        self.trunks[name] = self.trunks["main"]
        self.push_to_trunk(name)


def simulate(
    folder: Path,
    perfward: Path,
    seed: int,
    jobs: int,
    on_outcome: Callable[[Outcome], object],
    variables: Mapping[str, str] | None = None,
) -> None:
    """Works in an empty folder. Of the caller's own variables, only PATH reaches the jobs."""
    (folder / "tmp").mkdir()
    env = {
        "PATH": os.environ["PATH"],
        **(variables or {}),
        "HOME": str(folder),
        "TMPDIR": str(folder / "tmp"),
    }
    env |= {"LC_ALL": "C.UTF-8", "GIT_CONFIG_NOSYSTEM": "1"}
    usage = subprocess.run([perfward, "gate", "--help"], env=env, check=True, capture_output=True, text=True)
    repository = Repository(folder, env, has_new_settings="--into" in usage.stdout)
    compiler = Compiler(folder / "compiler")
    workspace = folder / "workspace-of-the-job"
    with suppress(Finished):
        Team(
            seed, Runner(workspace, perfward, repository, compiler, Model(repository), jobs, on_outcome)
        ).work()


def describe(outcome: Outcome, seed: int) -> str:
    faults = [f"wrong {what}: {how}" for what, how in outcome.faults.items()]
    again = f"again: python3 bench/team.py --seed {seed} --jobs {outcome.number} --keep FOLDER"
    details = textwrap.indent("\n".join([*faults, again, outcome.account]), "    ")
    return f"job {outcome.number}: {', '.join(sorted(outcome.kinds))}\n{details}"


def summarise(outcomes: Sequence[Outcome], shows_kinds: bool) -> None:
    def share(what: str, count: int) -> None:
        report(what, 100 * count / len(outcomes), "%", detail=f"{count} of {len(outcomes)} jobs")

    for what in ("verdict", "base", "change"):
        count = sum(what in outcome.faults for outcome in outcomes)
        report(f"wrong {what}s in {len(outcomes):,} jobs", count, "", at_most=0)
    share("jobs that built the base", sum(bool(outcome.reasons) for outcome in outcomes))
    for reason, count in Counter(r for outcome in outcomes for r in set(outcome.reasons)).most_common():
        share(f"  {reason}", count)
    share("jobs that built again beside a fitting base", sum(o.has_built_needlessly for o in outcomes))
    report("builds for each job", sum(outcome.builds for outcome in outcomes) / len(outcomes), "")
    if shows_kinds:
        for kind, count in sorted(Counter(kind for outcome in outcomes for kind in outcome.kinds).items()):
            share(kind, count)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=1000, help="how many run; cancelled jobs do not count")
    parser.add_argument("--perfward", type=Path, default=Path(PERFWARD), help="the program in another build")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="work in this new folder, and leave it")
    parser.add_argument("--kinds", action="store_true", help="also print how often each kind of job occurred")
    options = parser.parse_args()
    if options.jobs < 1:
        parser.error("--jobs must be 1 or more")
    perfward = options.perfward.resolve()
    if not (perfward.parent / "src/vgtool/perfward-exact").exists():
        print("skipped: the exact counter is not built")
        return

    outcomes = []

    def record(outcome: Outcome) -> None:
        outcomes.append(outcome)
        if outcome.faults:
            print(describe(outcome, options.seed), flush=True)

    with tempfile.TemporaryDirectory(prefix="perfward-bench-") as scratch:
        if options.keep:
            options.keep.mkdir(parents=True)
        simulate((options.keep or Path(scratch)).resolve(), perfward, options.seed, options.jobs, record)
    summarise(outcomes, options.kinds)


if __name__ == "__main__":
    main()
