#include "git/tips.h"

#include <string.h>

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

	for (char *rest = listing.out; rest && *rest;) {
		const char *tip = strsep(&rest, "\n");
		arena_keep(arena, &tip);
		string_list_add(tips, tip);
	}
	return 0;
}
