/* shallow.c: finds the edge as the commits that seem to have no parents, and tells whether a fetch moved it
 * by listing them before and after. git takes the new edge from the server, which may draw it through history
 * that the clone has already, so such a cut is undone after each fetch. */
#include "git/shallow.h"

#include <string.h>

#include "git/ancestors.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/keyset.h"
#include "util/text.h"

enum {
	SHALLOW_FILE_MAX_BYTES = 1 << 28
};

bool git_hides_parents(const struct git *git, const char *commit)
{
	AUTO_FREE char *path = text_printf("%s/shallow", git->common_dir);
	AUTO_FREE char *edge = NULL;
	return file_read(path, SHALLOW_FILE_MAX_BYTES, &edge, NULL, &(struct diag){ 0 }) >= 0 &&
	       strstr(edge, commit);
}

/* Lists the commits in range that have no parents here. */
static int list_edge(const struct git *git, const char *const *range, struct capture *ret, struct diag *diag)
{
	AUTO_ARRAY string_list words = { 0 };
	string_list_extend(&words, WORDS("rev-list", "--ignore-missing", "--max-parents=0"));
	string_list_extend(&words, range);
	string_list_add(&words, "--");
	return git_run(git, &(struct git_call){ .words = words.items }, ret, diag);
}

/* A true root counts too: a side branch reaches one when the edge hides that base has it as well. */
int git_span_is_cut(const struct git *git, const char *head, const char *base, struct diag *diag)
{
	if (!git_is_shallow(git))
		return 0;
	AUTO_CAPTURE struct capture edge = { 0 };
	TRY(list_edge(git, WORDS(head, "--not", base), &edge, diag));
	return edge.out_size > 0;
}

/* Lists the commits that have their parents here, among those that the tips or any ref reach. */
static int list_inner_commits(const struct git *git, const char *const *tips, struct keyset *ret,
			      struct diag *diag)
{
	AUTO_ARRAY string_list words = { 0 };
	AUTO_CAPTURE struct capture listing = { 0 };

	string_list_extend(&words, WORDS("rev-list", "--ignore-missing", "--min-parents=1", "--all"));
	string_list_extend(&words, tips);
	string_list_add(&words, "--");
	struct git_call call = { .words = words.items, .env = WORDS("GIT_NO_REPLACE_OBJECTS=1") };
	TRY(git_run(git, &call, &listing, diag));
	for (char *rest = listing.out; rest && *rest;)
		keyset_add(ret, strsep(&rest, "\n"), NULL);
	return 0;
}

/* Copies the lines of the file at path that name no inner commit. Returns 1, or 0 if there are none. */
static int copy_true_edge(const char *path, const struct keyset *inner, FILE *out, struct diag *diag)
{
	AUTO_FREE char *lines = NULL;
	bool any = false;

	TRY(file_read(path, SHALLOW_FILE_MAX_BYTES, &lines, NULL, diag));
	for (char *rest = lines; rest && *rest;) {
		const char *commit = strsep(&rest, "\n");
		if (!keyset_find(inner, commit, NULL)) {
			fprintf(out, "%s\n", commit);
			any = true;
		}
	}
	return any;
}

/* Takes the inner commits out of the file in which git lists the edge. No command of git's does that without
 * another fetch, so the file is replaced as git replaces it, through its lock. */
static int undo_cuts(const struct git *git, const struct keyset *inner, struct diag *diag)
{
	if (!git_is_shallow(git))
		return 0;
	AUTO_FREE char *path = text_printf("%s/shallow", git->common_dir);
	AUTO_FREE char *lock_path = text_printf("%s.lock", path);
	AUTO_FCLOSE FILE *lock = fopen(lock_path, "wxe");
	if (!lock)
		return diag_errno(diag, "is another git running here?", "cannot create '%s'", lock_path);

	int any = copy_true_edge(path, inner, lock, diag);
	int result = any < 0 ? any : file_close(&lock, lock_path, diag);
	if (result == 0 && (any ? rename(lock_path, path) : unlink(path)) < 0)
		result = diag_errno(diag, NULL, "cannot replace '%s'", path);
	if (result < 0 || !any)
		unlink(lock_path);
	return result;
}

/* Fetches with an option that moves the edge, and keeps all the history that the clone had. */
static int fetch_deeper(const struct git_remote *remote, const char *const *tips, const char *option,
			const char *const *wanted, struct diag *diag)
{
	AUTO_KEYSET struct keyset inner = { 0 };

	TRY(list_inner_commits(remote->git, tips, &inner, diag));
	TRY(git_remote_fetch(remote, WORDS(option), wanted, diag));
	return undo_cuts(remote->git, &inner, diag);
}

/* A server may count --deepen only from the commits that its refs reach, and no ref reaches a pull request's
 * merge commit once the service has made a new one. A depth is counted from the commit that is asked for. */
static int deepen_unmoved(const struct git_remote *remote, const char *const *tips, const string_list *edge,
			  size_t count, struct diag *diag)
{
	AUTO_CAPTURE struct capture now = { 0 };
	AUTO_ARENA struct arena arena = { 0 };
	const char *option = arena_printf(&arena, "--depth=%zu", count + 1);

	TRY(list_edge(remote->git, tips, &now, diag));
	ARRAY_FOREACH(commit, edge) {
		struct git_parents parents = { 0 };
		if (strstr(now.out, *commit))
			TRY(git_named_parents(remote->git, *commit, &arena, &parents, diag));
		/* One at a time, since a tip may have come from a remote other than this one. */
		int result = parents.first ? fetch_deeper(remote, tips, option, WORDS(*commit), diag) : 0;
		if (result < 0 && result != -ENOENT)
			return result;
	}
	return 0;
}

int git_deepen(const struct git_remote *remote, const char *const *tips, size_t count, struct diag *diag)
{
	AUTO_CAPTURE struct capture before = { 0 }, after = { 0 };
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_ARRAY string_list edge = { 0 };

	TRY(list_edge(remote->git, tips, &before, diag));
	const char *option = arena_printf(&arena, "--deepen=%zu", count);
	char *rest = arena_strdup(&arena, before.out);
	while (rest && *rest)
		string_list_add(&edge, strsep(&rest, "\n"));
	if (edge.count == 0)
		return 0;

	/* The remote has the edge, while the tips may be ours alone. An old server gives out refs only. */
	if (fetch_deeper(remote, tips, option, edge.items, diag) < 0)
		TRY(fetch_deeper(remote, tips, option, WORDS("HEAD"), diag));
	TRY(deepen_unmoved(remote, tips, &edge, count, diag));
	TRY(list_edge(remote->git, tips, &after, diag));
	return !text_equal(before.out, after.out);
}
