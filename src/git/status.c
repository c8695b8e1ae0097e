/* status.c: starts `git rev-parse` and `git status` side by side. The fingerprint of the modified files is a
 * hash of their names and of what the work tree holds under them. */
#include "git/status.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "util/cleanup.h"
#include "util/hash.h"
#include "util/text.h"

static const struct git_call head_call = {
	.words = WORDS("rev-parse", "HEAD", "HEAD^{tree}", "--"),
	.may_fail = true,
};

static const struct git_call status_call = {
	.words = WORDS("status", "--porcelain", "-z", "--untracked-files=no", "--no-renames",
		       "--ignore-submodules=untracked"),
};

int status_ask(const struct git *git, struct status_query *query, struct diag *diag)
{
	if (!git->bare)
		TRY(git_start(git, &status_call, &query->status, diag));
	return git_start(git, &head_call, &query->head, diag);
}

static int hash_file(const char *path, uint64_t *hash, struct diag *diag)
{
	char block[32 * 1024];
	ssize_t size = -1;

	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	while (fd >= 0 && (size = read(fd, block, sizeof(block))) > 0)
		*hash = hash_bytes(*hash, block, size);
	return size < 0 ? diag_errno(diag, NULL, "cannot read the modified file '%s'", path) : 0;
}

static int hash_submodule(const char *path, uint64_t *hash, struct diag *diag)
{
	AUTO_FREE char *marker = text_printf("%s/.git", path);
	if (access(marker, F_OK) < 0)
		return 0;

	struct git submodule = { .root = path, .env = WORDS(GIT_FORGET_REPOSITORY) };
	AUTO(status_query_free) struct status_query query = { 0 };
	AUTO_ARENA struct arena arena = { 0 };
	struct revision revision = { .commit = "" };
	TRY(status_ask(&submodule, &query, diag));
	TRY(status_answer(&submodule, &query, &arena, &revision, diag));
	*hash = hash_text(hash_text(*hash, revision.commit), revision.changes ?: "");
	return 0;
}

/* Only what the work tree holds goes in, so that staging a change keeps its fingerprint. */
static int hash_entry(const struct git *git, const char *name, uint64_t *hash, struct diag *diag)
{
	AUTO_FREE char *path = text_printf("%s/%s", git->root, name);

	struct stat status;
	*hash = hash_text(*hash, name);
	if (lstat(path, &status) < 0)
		return 0;

	*hash = hash_text(*hash, status.st_mode & S_IXUSR ? "executable" : "plain");
	if (S_ISDIR(status.st_mode))
		return hash_submodule(path, hash, diag);
	if (S_ISREG(status.st_mode))
		return hash_file(path, hash, diag);

	char target[PATH_MAX];
	ssize_t length = readlink(path, target, sizeof(target));
	*hash = hash_bytes(*hash, target, length > 0 ? length : 0);
	return 0;
}

/* status holds entries of the form "XY NAME\0". */
static int fingerprint(const struct git *git, const struct capture *status, struct arena *arena,
		       const char **ret, struct diag *diag)
{
	enum {
		NAME_COLUMN = 3
	};
	uint64_t hash = HASH_START;
	bool modified = false;

	for (size_t at = 0; at + NAME_COLUMN < status->out_size; at += strlen(status->out + at) + 1) {
		const char *name = status->out + at + NAME_COLUMN;
		if (text_after_prefix(name, ALLOWANCE_DIR "/"))
			continue;
		TRY(hash_entry(git, name, &hash, diag));
		modified = true;
	}
	*ret = modified ? arena_printf(arena, "%016" PRIx64, hash) : NULL;
	return 0;
}

int status_answer(const struct git *git, struct status_query *query, struct arena *arena,
		  struct revision *ret, struct diag *diag)
{
	TRY(git_finish(&head_call, &query->head, diag));
	if (!git->bare)
		TRY(git_finish(&status_call, &query->status, diag));
	/* git status works, so the repository is sound and HEAD is unborn. */
	if (query->head.status != 0)
		return 0;

	char *rest = arena_strdup(arena, query->head.out);
	ret->commit = strsep(&rest, "\n");
	ret->tree = strsep(&rest, "\n");
	if (!git_is_object_name(ret->commit))
		return diag_fail(diag, -EIO, NULL, "git rev-parse gave '%s' for HEAD", ret->commit);
	TRY(fingerprint(git, &query->status, arena, &ret->changes, diag));
	return 1;
}

void status_query_free(struct status_query *query)
{
	capture_free(&query->head);
	capture_free(&query->status);
}
