"""GitHub's and GitLab's APIs for comments, on this machine, as their documentation describes them."""

import http.server
import json
import re
import threading
from dataclasses import dataclass, field
from urllib.parse import parse_qs, urlencode, urlsplit

TOKEN = 'hush-"hush\\0123456789'


@dataclass
class Fault:
    """What the next call of a method gets, if its path has some text. A status of None cuts the line."""

    method: str
    status: int | None
    headers: dict = field(default_factory=dict)
    body: object = field(default_factory=dict)
    path: str = ""
    takes_effect: bool = False


class Forge:
    """One repository with request 7. `calls` has the method and path of all that was asked."""

    prefix = ""
    name: str
    token_header: tuple[str, str]
    author_key: tuple[str, str]
    login: str
    update: str
    request_path: str
    comments_path: str
    comment_path: str
    page_size: int
    longest: int

    def __init__(self):
        self.comments, self.calls, self.faults, self.last_id = [], [], [], 4_000_000_000
        self.head, self.link_origin, self.before_post = None, None, None
        forge = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def answer(self):
                text = self.rfile.read(int(self.headers["Content-Length"] or 0))
                status, headers, body = forge.handle(self.command, self.path, self.headers, text)
                if status is None:
                    return
                data = body if isinstance(body, bytes) else json.dumps(body).encode()
                self.send_response_only(status)
                for name, value in ({"Content-Length": len(data)} | headers).items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(data)

            do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

        self.web = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.origin = f"http://127.0.0.1:{self.web.server_port}"
        self.url = self.origin + self.prefix

    def __enter__(self):
        threading.Thread(target=self.web.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.web.shutdown()
        self.web.server_close()

    def add(self, body, author):
        self.last_id += 1
        self.comments.append(
            {"id": self.last_id, "body": body, self.author_key[0]: {self.author_key[1]: author}}
        )
        return self.comments[-1]

    def bodies(self):
        return [comment["body"] for comment in self.comments]

    def writes(self):
        return [method for method, _ in self.calls if method != "GET"]

    def handle(self, method, target, headers, text):
        self.calls.append((method, target))
        fault = next((one for one in self.faults if one.method == method and one.path in target), None)
        if not fault:
            return self.route(method, target, headers, text)
        self.faults.remove(fault)
        if fault.takes_effect:
            self.route(method, target, headers, text)
        return fault.status, fault.headers, fault.body

    def route(self, method, target, headers, text):
        address = urlsplit(target)
        path, query = address.path.removeprefix(self.prefix), parse_qs(address.query)
        if headers[self.token_header[0]] != self.token_header[1] or not headers["User-Agent"]:
            return 401, {}, {"message": "Bad credentials"}
        body = json.loads(text)["body"] if headers["Content-Type"] == "application/json" else None
        if body and len(body) > self.longest:
            return 422, {}, {"message": "Validation Failed", "errors": [{"message": "Body is too long"}]}

        if (method, path) == ("POST", self.comments_path) and body:
            if self.before_post:
                self.before_post()
            return 201, {}, self.add(body, self.login)
        if (method, path) == ("GET", self.comments_path):
            return self.page(self.ordered(query), address.path, query)
        one = re.fullmatch(rf"{self.comment_path}/(\d+)", path)
        for comment in self.comments:
            if one and comment["id"] == int(one[1]) and method == self.update and body:
                comment["body"] = body
                return 200, {}, comment
            if one and comment["id"] == int(one[1]) and method == "DELETE":
                self.comments.remove(comment)
                return 204, {}, b""
        return (method == "GET" and self.get(path, query)) or (404, {}, {"message": "Not Found"})

    def page(self, items, path, query):
        size, number = (
            min(int(query.get("per_page", [self.page_size])[0]), 100),
            int(query.get("page", [1])[0]),
        )
        last = max(-(-len(items) // size), 1)
        pages = {"prev": number - 1, "next": number + 1, "first": 1, "last": last}
        address = (self.link_origin or self.origin) + path
        links = [
            f'<{address}?{urlencode(query | {"page": page}, doseq=True)}>; rel="{name}"'
            for name, page in pages.items()
            if 1 <= page <= last
        ]
        return 200, {"link": ", ".join(links)}, items[(number - 1) * size : number * size]

    def ordered(self, query):
        return self.comments

    def get(self, path, query):
        raise NotImplementedError


class GitHub(Forge):
    name, update, page_size, longest = "github", "PATCH", 30, 65536
    token_header, author_key = ("Authorization", f"Bearer {TOKEN}"), ("user", "login")
    login = "github-actions[bot]"
    request_path = "/repos/a/b/pulls/7"
    comments_path, comment_path = "/repos/a/b/issues/7/comments", "/repos/a/b/issues/comments"

    def request(self, number=7, repository="fork/b"):
        head = {"sha": self.head, "ref": "fix/#1&2", "repo": {"full_name": repository}}
        return {"number": number, "head": head, "merge_commit_sha": "f" * 40}

    def get(self, path, query):
        if path == "/user" and self.login.endswith("[bot]"):
            return 403, {"x-ratelimit-remaining": 999}, {"message": "Resource not accessible by integration"}
        if path == "/user":
            return 200, {}, {"login": self.login}
        if path == "/repos/a/b/pulls":
            both = [self.request(6, "fork/other"), self.request()]
            return self.page(both if query["head"] == ["fork:fix/#1&2"] else [], path, query)
        return path == self.request_path and (200, {}, self.request())

    def event(self, place, event):
        return {
            "GITHUB_API_URL": self.url,
            "GITHUB_REPOSITORY": "a/b",
            "GITHUB_TOKEN": TOKEN,
            "GITHUB_SERVER_URL": "https://forge.invalid",
            "GITHUB_EVENT_PATH": str(place.write(place.sandbox / "event.json", json.dumps(event))),
        }

    def job(self, place, head, pipeline=1):
        """The variables of a request's job."""
        event = {"pull_request": {"number": 7, "head": {"sha": head}}}
        own = {"GITHUB_REF": "refs/pull/7/merge", "GITHUB_SHA": head, "GITHUB_RUN_ID": str(pipeline)}
        return self.event(place, event) | own

    def job_after_fork(self, place, head, **changes):
        """The variables of a workflow_run job. Its list of requests is that of the fork's own repository."""
        run = {"id": 5, "event": "pull_request", "head_sha": head, "head_branch": "fix/#1&2"}
        run |= {"head_repository": {"full_name": "fork/b"}, "pull_requests": [{"number": 99}]}
        own = {"GITHUB_REF": "refs/heads/main", "GITHUB_SHA": "e" * 40}
        return self.event(place, {"workflow_run": run | changes}) | own


class GitLab(Forge):
    name, update, page_size, longest, prefix = "gitlab", "PUT", 20, 1_000_000, "/api/v4"
    token_header, author_key = ("PRIVATE-TOKEN", TOKEN), ("author", "username")
    login = "project_1_bot"
    request_path = "/projects/1/merge_requests/7"
    comments_path = comment_path = f"{request_path}/notes"

    def ordered(self, query):
        return self.comments if query.get("sort") == ["asc"] else self.comments[::-1]

    def get(self, path, query):
        answers = {"/user": {"username": self.login}, self.request_path: {"iid": 7, "sha": self.head}}
        return path in answers and (200, {}, answers[path])

    def job(self, place, head, pipeline=1):
        return {
            "CI_API_V4_URL": self.url,
            "CI_PROJECT_ID": "2",
            "CI_MERGE_REQUEST_PROJECT_ID": "1",
            "CI_MERGE_REQUEST_IID": "7",
            "CI_COMMIT_SHA": head,
            "CI_PIPELINE_ID": str(pipeline),
            "GITLAB_TOKEN": TOKEN,
        }
