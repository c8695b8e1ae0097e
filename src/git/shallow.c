/* shallow.c: finds the edge as the commits that seem to have no parents, and tells whether a fetch moved it
 * by listing them before and after. */
#include "git/shallow.h"

#include <string.h>

#include "util/text.h"

int git_hidden_parent(const struct git *git, const char *commit, struct arena *arena, const char **ret,
		      struct diag *diag)
{
	AUTO_CAPTURE struct capture object = { 0 };
	TRY(git_run(git, &(struct git_call){ .words = WORDS("cat-file", "commit", commit) }, &object, diag));

	/* The parents follow the tree's line. */
	char *rest = object.out;
	strsep(&rest, "\n");
	const char *parent = rest ? text_after_prefix(strsep(&rest, "\n"), "parent ") : NULL;
	*ret = parent && git_is_object_name(parent) ? parent : NULL;
	arena_keep(arena, ret);
	return 0;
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
	if (git_remote_fetch(remote, WORDS(option), edge.items, diag) < 0)
		TRY(git_remote_fetch(remote, WORDS(option), WORDS("HEAD"), diag));
	TRY(list_edge(remote->git, tips, &after, diag));
	return !text_equal(before.out, after.out);
}
