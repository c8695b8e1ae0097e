/* remote.c: runs `git fetch` and `git push` with every side effect switched off that a user's settings could
 * add. It tells the kinds of failure apart by git's words, and tries again after one that may pass. */
#include "git/remote.h"

#include <inttypes.h>
#include <string.h>

#include "util/cleanup.h"
#include "util/hash.h"
#include "util/text.h"

enum {
	MOST_TRIES = 4,
	FIRST_PAUSE_MS = 500 /* each later pause is twice as long */
};

enum failure {
	FAILURE_NONE,
	FAILURE_RACE,    /* another writer came between */
	FAILURE_RIGHTS,  /* we may not read, or may not write */
	FAILURE_ABSENT,  /* the remote lacks the ref or object that was asked for, or does not give it out */
	FAILURE_LOCK,    /* a lock file is in the way */
	FAILURE_LASTING, /* something else that waiting does not mend */
	FAILURE_UNKNOWN, /* such as an error of the server or the network, which may pass */
};

/* The first row whose words occur in git's output, in any case, gives the kind of failure. */
static const struct {
	const char *words;
	enum failure failure;
} signs[] = {
	{ ".lock': File exists", FAILURE_LOCK },
	{ "[rejected]", FAILURE_RACE },
	{ "failed to update ref", FAILURE_RACE },
	{ "cannot lock ref", FAILURE_RACE },
	{ "failed to lock", FAILURE_RACE },
	{ "incorrect old value", FAILURE_RACE },
	{ "reference already exists", FAILURE_RACE },
	{ "returned error: 401", FAILURE_RIGHTS },
	{ "returned error: 403", FAILURE_RIGHTS },
	{ "HTTP 401", FAILURE_RIGHTS },
	{ "HTTP 403", FAILURE_RIGHTS },
	{ " denied", FAILURE_RIGHTS },
	{ "not allowed to", FAILURE_RIGHTS },
	{ "not granted", FAILURE_RIGHTS },
	{ "insufficient permission", FAILURE_RIGHTS },
	{ "marked as read only", FAILURE_RIGHTS },
	{ "Authentication failed", FAILURE_RIGHTS },
	{ "terminal prompts disabled", FAILURE_RIGHTS },
	{ "not our ref", FAILURE_ABSENT },
	{ "unadvertised object", FAILURE_ABSENT },
	{ "couldn't find remote ref", FAILURE_ABSENT },
	{ "does not appear to be a git repository", FAILURE_LASTING },
	{ " not found", FAILURE_LASTING },
	{ "does not support", FAILURE_LASTING },
	{ "dubious ownership", FAILURE_LASTING },
	{ "Host key verification failed", FAILURE_LASTING },
	{ "No space left", FAILURE_LASTING },
};

/* A CI job's address holds a token, which is secret and differs from job to job. */
static char *without_credentials(struct arena *arena, const char *address)
{
	const char *host = strstr(address, "://");
	host = host ? host + strlen("://") : NULL;
	const char *at = host ? memrchr(host, '@', strcspn(host, "/")) : NULL;
	return at ? arena_printf(arena, "%.*s%s", (int)(host - address), address, at + 1)
		  : arena_strdup(arena, address);
}

int git_remote_require(const struct git *git, const char *name, struct diag *diag)
{
	AUTO_CAPTURE struct capture answer = { 0 };
	struct git_call call = { .words = WORDS("remote", "get-url", "--", name), .may_fail = true };
	TRY(git_run(git, &call, &answer, diag));
	if (answer.status != 0)
		return diag_fail(diag, -ENOENT, "add it with 'git remote add', or name another",
				 "there is no remote '%s'", name);
	return 0;
}

int git_remote_open(const struct git *git, const char *name, struct arena *arena, struct git_remote *ret,
		    struct diag *diag)
{
	static const char hint[] = "'git remote -v' lists the remotes; a path or an address will do too";
	if (!*name || *name == '-')
		return diag_fail(diag, -ENOENT, hint, "there is no remote '%s'", name);

	AUTO_CAPTURE struct capture answer = { 0 };
	struct git_call call = { .words = WORDS("ls-remote", "--get-url", "--", name) };
	TRY(git_run(git, &call, &answer, diag));
	const char *address = text_trim(answer.out);

	*ret = (struct git_remote){ .git = git, .name = name, .shown = without_credentials(arena, name) };
	if (text_equal(address, name) && !strchr(name, ':')) {
		if (text_equal(name, GIT_DEFAULT_REMOTE))
			TRY(git_remote_require(git, name, diag));
		/* git runs at the root, and the user's path starts from here. */
		AUTO_FREE char *path = realpath(name, NULL);
		if (!path)
			return diag_fail(diag, -ENOENT, hint, "there is no remote '%s'", name);
		address = ret->name = arena_strdup(arena, path);
	}
	address = ret->address = without_credentials(arena, address);
	snprintf(ret->id, sizeof(ret->id), "%016" PRIx64, hash_text(HASH_START, address));
	return 0;
}

bool git_remotes_are_one(const struct git_remote *a, const struct git_remote *b)
{
	const char *rest =
		text_after_prefix(a->address, b->address) ?: text_after_prefix(b->address, a->address);
	return rest && (!*rest || text_equal(rest, ".git"));
}

/* Credential helpers, agents and the user's own settings still work. */
static void list_unattended_env(string_list *env)
{
	string_list_extend(env, WORDS("GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never"));
	if (!text_getenv("SSH_ASKPASS"))
		string_list_extend(env, WORDS("SSH_ASKPASS=false", "SSH_ASKPASS_REQUIRE=force"));
	if (!text_getenv("GIT_HTTP_LOW_SPEED_TIME"))
		string_list_extend(env, WORDS("GIT_HTTP_LOW_SPEED_LIMIT=1", "GIT_HTTP_LOW_SPEED_TIME=300"));
}

static enum failure failure_of(const struct capture *capture)
{
	if (capture->status == 0)
		return FAILURE_NONE;
	for (size_t i = 0; i < LENGTH(signs); i++)
		if (strcasestr(capture->out, signs[i].words) || strcasestr(capture->err, signs[i].words))
			return signs[i].failure;
	/* git says nothing when it is interrupted, or when a fetch with a depth matches no ref. */
	return *capture->err ? FAILURE_UNKNOWN : FAILURE_LASTING;
}

/* Returns the enum failure of the last try. A push is safe to repeat: if the server took it after all, the
 * next try finds nothing to do, or loses a race. */
static int call_remote(const struct git_remote *remote, string_list *words, const char *const *refspecs,
		       struct capture *capture, struct diag *diag)
{
	AUTO_ARRAY string_list env = { 0 };
	if (!isatty(STDIN_FILENO) || !isatty(STDERR_FILENO) || text_getenv("CI"))
		list_unattended_env(&env);
	string_list_extend(words, WORDS("--", remote->name));
	string_list_extend(words, refspecs);
	struct git_call call = { .words = words->items, .env = env.items, .may_fail = true };
	for (int tries = 1;; tries++) {
		AUTO_CAPTURE struct capture answer = { 0 };
		TRY(git_run(remote->git, &call, &answer, diag));
		enum failure failure = failure_of(&answer);
		if (failure != FAILURE_UNKNOWN || tries == MOST_TRIES) {
			*capture = answer;
			answer = (struct capture){ 0 };
			return (int)failure;
		}
		usleep((FIRST_PAUSE_MS * 1000U) << (tries - 1));
	}
}

static bool is_aside(const char *line)
{
	return strncasecmp(line, "warning:", strlen("warning:")) == 0 ||
	       text_after_prefix(line, "error: unable to read askpass");
}

/* The first line of git's complaint, which has the cause. Cuts capture->err there. */
static const char *complaint(struct capture *capture)
{
	char *line = capture->err;
	while (is_aside(line) && strchr(line, '\n'))
		line = strchr(line, '\n') + 1;
	line[strcspn(line, "\r\n")] = '\0';
	line = text_trim(line);
	return text_after_prefix(line, "fatal: ") ?: text_after_prefix(line, "error: ") ?: line;
}

static int list_remote(const struct git_remote *remote, const char *option, const char *ref,
		       struct capture *ret, struct diag *diag)
{
	AUTO_ARRAY string_list words = { 0 };
	string_list_extend(&words, WORDS("ls-remote", option));
	TRY(call_remote(remote, &words, WORDS(ref), ret, diag));
	return ret->status == 0 ? 0
				: diag_fail(diag, -EIO, NULL, "cannot ask '%s' for its branches: %s",
					    remote->shown, complaint(ret));
}

int git_remote_list_branches(const struct git_remote *remote, const char *const *globs, struct arena *arena,
			     git_remote_branches *ret, struct diag *diag)
{
	AUTO_CAPTURE struct capture listing = { 0 };
	TRY(list_remote(remote, "--heads", NULL, &listing, diag));
	for (char *rest = arena_strdup(arena, listing.out), *line; (line = strsep(&rest, "\n"));) {
		struct git_remote_branch branch = { .commit = strsep(&line, "\t") };
		branch.name = line ? text_after_prefix(line, "refs/heads/") : NULL;
		if (git_is_object_name(branch.commit) && text_matches_any(globs, branch.name))
			ARRAY_PUSH(ret, branch);
	}
	return 0;
}

int git_remote_find_branch(const struct git_remote *remote, const char *branch, struct arena *arena,
			   struct git_remote_branch *ret, struct diag *diag)
{
	AUTO_CAPTURE struct capture listing = { 0 };
	const char *ref = branch ? arena_printf(arena, "refs/heads/%s", branch) : "HEAD";
	TRY(list_remote(remote, "--symref", ref, &listing, diag));

	/* A line is "COMMIT\tREF", or "ref: TARGET\tREF" before that. Other refs may end in the same way. */
	*ret = (struct git_remote_branch){ branch };
	for (char *rest = arena_strdup(arena, listing.out), *line; (line = strsep(&rest, "\n"));) {
		const char *value = strsep(&line, "\t");
		if (text_equal(line, ref) && git_is_object_name(value))
			ret->commit = value;
		else if (text_equal(line, ref) && !branch)
			ret->name = text_after_prefix(value, "ref: refs/heads/");
	}
	if (!ret->name || !ret->commit)
		*ret = (struct git_remote_branch){ 0 };
	return 0;
}

int git_remote_fetch(const struct git_remote *remote, const char *const *options, const char *const *refspecs,
		     struct diag *diag)
{
	AUTO_ARRAY string_list words = { 0 };
	AUTO_CAPTURE struct capture fetch = { 0 };

	string_list_extend(&words, WORDS("fetch", "--quiet", "--no-tags", "--no-prune-tags",
					 "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc",
					 "--refmap="));
	string_list_extend(&words, options);
	int failure = call_remote(remote, &words, refspecs, &fetch, diag);
	if (failure <= FAILURE_NONE)
		return failure;
	const char *hint =
		failure == FAILURE_LOCK
			? "a git that was killed leaves that file: remove it, unless one is running"
			: "check the network, the remote's address and the right to read it";
	return diag_fail(diag, failure == FAILURE_ABSENT ? -ENOENT : -EIO, hint, "cannot fetch from '%s': %s",
			 remote->shown, complaint(&fetch));
}

int git_remote_push(const struct git_remote *remote, const char *from, const char *to, struct diag *diag)
{
	AUTO_ARRAY string_list words = { 0 };
	AUTO_CAPTURE struct capture push = { 0 };
	AUTO_FREE char *refspec = text_printf("%s:%s", from, to);
	AUTO_FREE char *no_mirror = text_printf("remote.%s.mirror=false", remote->name);

	/* git pushes no single ref to a mirror. A path or an address has no such setting. */
	if (*remote->name != '/' && !strpbrk(remote->name, ":="))
		string_list_extend(&words, WORDS("-c", no_mirror));

	/* A pre-push hook is there for code, and may well run perfward. */
	string_list_extend(&words, WORDS("push", "--porcelain", "--no-verify", "--no-follow-tags",
					 "--no-signed", "--recurse-submodules=no"));
	int failure = call_remote(remote, &words, WORDS(refspec), &push, diag);
	if (failure <= FAILURE_NONE)
		return failure;

	int error = failure == FAILURE_RACE || failure == FAILURE_LOCK ? -EAGAIN : -EACCES;
	const char *hint =
		failure == FAILURE_RIGHTS
			? "is it read-only, as for a fork's pull request? The runs stay in the store"
			: "check the server and its rules for this ref, then push again. The runs stay in the store";
	char *verdict = strstr(push.out, "\t[");
	if (verdict)
		verdict[strcspn(verdict, "\n")] = '\0';
	bool says_more = !verdict || text_after_prefix(push.err, "remote:");
	return diag_fail(diag, error, hint, "'%s' refused the push to %s: %s", remote->shown, to,
			 says_more ? complaint(&push) : verdict + 1);
}
