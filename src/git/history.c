/* history.c: asks `git rev-list` and `git cat-file`, in formats of our own choosing that no setting of the
 * user's can change. */
#include "git/history.h"

#include <string.h>

#include "util/cleanup.h"
#include "util/text.h"

static int refuse_revision(const struct git *git, const char *rev, struct diag *diag)
{
	const char *hint = git_is_shallow(git) ? "this clone is shallow: fetch that commit first" : NULL;
	return diag_fail(diag, -ENOENT, hint, "'%s' is not a commit of this repository", rev);
}

/* Reads "commit NAME" and then "TREE TIME SUBJECT", for each commit. */
static int read_commits(const char *listing, struct git_history *ret, struct diag *diag)
{
	char *rest = arena_strdup(&ret->arena, listing);

	while (rest && *rest) {
		struct git_commit commit = { .name = text_after_prefix(strsep(&rest, "\n"), "commit ") };
		char *fields = strsep(&rest, "\n");
		commit.tree = strsep(&fields, " ");
		const char *time = strsep(&fields, " ");
		if (!commit.name || !fields)
			return diag_fail(diag, -EIO, NULL, "git rev-list gave a line that is not a commit");
		commit.time = strtoll(time, NULL, 10);
		commit.subject = fields;
		ARRAY_PUSH(&ret->commits, commit);
	}
	return 0;
}

int git_first_parents(const struct git *git, const char *rev, size_t limit, struct git_history *ret,
		      struct diag *diag)
{
	if (*rev == '^' || strstr(rev, ".."))
		return refuse_revision(git, rev, diag);

	char count[40];
	snprintf(count, sizeof(count), "--max-count=%zu", limit < INT32_MAX ? limit : INT32_MAX);
	AUTO_CAPTURE struct capture listing = { 0 };
	struct git_call call = {
		.words = WORDS("rev-list", "--first-parent", count, "--encoding=UTF-8", "--format=%T %ct %s",
			       "--end-of-options", rev, "--"),
	};
	int result = git_run(git, &call, &listing, diag);
	if (result < 0 && listing.err &&
	    (strstr(listing.err, "bad revision") || strstr(listing.err, "bad object")))
		return refuse_revision(git, rev, diag);
	TRY(result);
	TRY(read_commits(listing.out, ret, diag));
	return ret->commits.count > 0 || limit == 0 ? 0 : refuse_revision(git, rev, diag);
}

int git_count_first_parents(const struct git *git, const char *from, const char *to, size_t *ret,
			    struct diag *diag)
{
	AUTO_CAPTURE struct capture count = { 0 };
	struct git_call call = { .words = WORDS("rev-list", "--first-parent", "--count", to, "--not", from,
						"--") };

	TRY(git_run(git, &call, &count, diag));
	*ret = strtoull(count.out, NULL, 10);
	return 0;
}

void git_history_free(struct git_history *history)
{
	array_free(&history->commits);
	arena_free(&history->arena);
}

int git_resolve(const struct git *git, const char *rev, struct arena *arena, struct revision *ret,
		struct diag *diag)
{
	AUTO_HISTORY struct git_history history = { 0 };
	TRY(git_first_parents(git, rev, 1, &history, diag));

	*ret = (struct revision){ .commit = arena_strdup(arena, history.commits.items[0].name),
				  .tree = arena_strdup(arena, history.commits.items[0].tree) };
	return 0;
}

int git_find_trees(const struct git *git, struct revision *revisions, size_t count, struct arena *arena,
		   struct diag *diag)
{
	enum {
		QUESTION_MAX_BYTES = 80
	};
	AUTO_FREE char *questions = memory_alloc(count + 1, QUESTION_MAX_BYTES);

	size_t size = 0;
	for (size_t i = 0; i < count; i++)
		if (git_is_object_name(revisions[i].commit))
			size += sprintf(questions + size, "%s^{tree}\n", revisions[i].commit);
	if (size == 0)
		return 0;

	AUTO_CAPTURE struct capture answers = { 0 };
	struct git_call call = {
		.words = WORDS("cat-file", "--batch-check=%(objectname)", "--buffer"),
		.input = questions,
		.input_size = size,
		.env = WORDS("GIT_NO_LAZY_FETCH=1"),
	};
	TRY(git_run(git, &call, &answers, diag));

	char *rest = answers.out;
	for (size_t i = 0; i < count && rest; i++) {
		const char *tree = git_is_object_name(revisions[i].commit) ? strsep(&rest, "\n") : "";
		if (git_is_object_name(tree))
			revisions[i].tree = arena_strdup(arena, tree);
	}
	return 0;
}

int git_list_tips(const struct git *git, bool with_tags, struct arena *arena, string_list *tips,
		  struct diag *diag)
{
	/* Only --all takes in the other worktrees. */
	AUTO_CAPTURE struct capture listing = { 0 };
	struct git_call call = {
		.words = WORDS("rev-list", "--no-walk", "--exclude=refs/notes/*", "--exclude=refs/tags/*",
			       "--exclude=refs/perfward/*", "--all", with_tags ? "--tags" : NULL),
	};
	TRY(git_run(git, &call, &listing, diag));

	for (char *rest = listing.out; rest && *rest;)
		string_list_add(tips, arena_strdup(arena, strsep(&rest, "\n")));
	return 0;
}
