/* ancestors.c: each answer is one call of git. */
#include "git/ancestors.h"

#include <string.h>

#include "util/cleanup.h"
#include "util/text.h"

int git_merge_base(const struct git *git, const char *head, const char *const *tips, struct arena *arena,
		   const char **ret, struct diag *diag)
{
	AUTO_ARRAY string_list words = { 0 };
	AUTO_CAPTURE struct capture answer = { 0 };
	string_list_extend(&words, WORDS("merge-base", head));
	string_list_extend(&words, tips);
	TRY(git_run(git, &(struct git_call){ .words = words.items, .may_fail = true }, &answer, diag));
	*ret = answer.status == 0 ? arena_strdup(arena, text_trim(answer.out)) : NULL;
	return 0;
}

int git_named_parents(const struct git *git, const char *commit, struct arena *arena, struct git_parents *ret,
		      struct diag *diag)
{
	AUTO_CAPTURE struct capture object = { 0 };
	TRY(git_run(git, &(struct git_call){ .words = WORDS("cat-file", "commit", commit) }, &object, diag));

	/* The parents follow the tree's line. */
	char *rest = object.out;
	strsep(&rest, "\n");
	const char *first = rest ? text_after_prefix(strsep(&rest, "\n"), "parent ") : NULL;
	ret->first = first && git_is_object_name(first) ? arena_strdup(arena, first) : NULL;
	ret->is_merge = ret->first && rest && text_after_prefix(rest, "parent ");
	return 0;
}

bool git_has_commit(const struct git *git, const char *commit)
{
	AUTO_CAPTURE struct capture answer = { 0 };
	struct git_call call = { .words = WORDS("cat-file", "-e", commit),
				 .env = WORDS("GIT_NO_LAZY_FETCH=1") };
	return git_is_object_name(commit) && git_run(git, &call, &answer, &(struct diag){ 0 }) >= 0;
}

int git_list_refs(const struct git *git, const char *const *prefixes, struct arena *arena, git_refs *ret,
		  struct diag *diag)
{
	AUTO_ARRAY string_list words = { 0 };
	AUTO_CAPTURE struct capture listing = { 0 };
	string_list_extend(&words,
			   WORDS("for-each-ref", "--format=%(HEAD)%(refname) %(objectname) %(symref)"));
	string_list_extend(&words, prefixes);
	TRY(git_run(git, &(struct git_call){ .words = words.items }, &listing, diag));

	ret->count = 0;
	for (char *rest = arena_strdup(arena, listing.out); rest && *rest;) {
		char *line = strsep(&rest, "\n");
		struct git_ref ref = { .is_checked_out = *line++ == '*' };
		ref.name = strsep(&line, " ");
		ref.commit = strsep(&line, " ");
		ref.target = line;
		if (line)
			ARRAY_PUSH(ret, ref);
	}
	return 0;
}
