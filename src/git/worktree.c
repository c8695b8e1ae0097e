/* worktree.c: adding and removing a git worktree. Its path is made as long as the user's own, and submodules
 * are filled from the user's copies, so that nothing is fetched. */
#include "git/worktree.h"

#include <limits.h>
#include <string.h>
#include <sys/param.h>

#include "util/cleanup.h"
#include "util/file.h"
#include "util/text.h"

static int fill_submodules(const char *source, const char *commit, const char *target, const char *scratch,
			   struct diag *diag);

static struct git repository_at(const char *root)
{
	static const char *const forget[] = { GIT_FORGET_REPOSITORY, NULL };
	return (struct git){ .root = root, .env = forget };
}

/* Takes the files from the user's copy of the submodule, through an index of our own, so that nothing is
 * fetched and nothing is recorded. */
static int fill_submodule(const char *source, const char *commit, const char *target, const char *scratch,
			  struct diag *diag)
{
	AUTO_FREE char *marker = text_printf("%s/.git", source);
	AUTO_FREE char *index = text_printf("GIT_INDEX_FILE=%s/index", scratch);
	AUTO_FREE char *work_tree = text_printf("GIT_WORK_TREE=%s", target);
	if (access(marker, F_OK) < 0)
		return 0;

	AUTO_CAPTURE struct capture output = { 0 };
	struct git submodule = repository_at(source);
	struct git_call call = {
		.words = WORDS("read-tree", "--no-recurse-submodules", "--reset", "-u", commit),
		.env = WORDS(index, work_tree),
	};
	int result = git_run(&submodule, &call, &output, diag);
	unlink(strchr(index, '=') + 1);
	if (result < 0)
		diag_hint(diag, "fetch commit %s in the submodule '%s'", commit, source);
	TRY(result);
	return fill_submodules(source, commit, target, scratch, diag);
}

static int fill_submodules(const char *source, const char *commit, const char *target, const char *scratch,
			   struct diag *diag)
{
	AUTO_CAPTURE struct capture listing = { 0 };
	struct git repository = repository_at(source);
	TRY(git_run(&repository, &(struct git_call){ .words = WORDS("ls-tree", "-r", "-d", "-z", commit) },
		    &listing, diag));

	for (char *entry = listing.out, *next; entry < listing.out + listing.out_size; entry = next) {
		next = entry + strlen(entry) + 1;
		const char *linked_commit = text_after_prefix(strsep(&entry, "\t"), "160000 commit ");
		if (!linked_commit || !entry)
			continue;

		AUTO_FREE char *from = text_printf("%s/%s", source, entry);
		AUTO_FREE char *to = text_printf("%s/%s", target, entry);
		TRY(fill_submodule(from, linked_commit, to, scratch, diag));
	}
	return 0;
}

int worktree_create(struct worktree *worktree, const struct git *git, const char *commit, struct diag *diag)
{
	worktree->git = git;

	/* The length of a path moves instruction counts, so match the user's where there is room. */
	int length = (int)strlen(git->root);
	TRY(file_make_short_scratch(MAX(length - (int)strlen("/0"), 0), &worktree->scratch, diag));
	int width = length - (int)strlen(worktree->scratch) - 1;
	AUTO_FREE char *root = text_printf("%s/%0*d", worktree->scratch, MAX(1, MIN(width, NAME_MAX)), 0);

	AUTO_CAPTURE struct capture output = { 0 };
	struct git_call call = {
		.words = WORDS("-c", "core.hooksPath=/dev/null", "worktree", "add", "--quiet", "--detach",
			       root, commit),
		.env = WORDS("GIT_INDEX_FILE"),
	};
	worktree->root = TAKE(root);
	TRY(git_run(git, &call, &output, diag));
	return git->bare ? 0 : fill_submodules(git->root, commit, worktree->root, worktree->scratch, diag);
}

int worktree_copy_changes(const struct worktree *worktree, struct diag *diag)
{
	AUTO_CAPTURE struct capture patch = { 0 }, output = { 0 };
	struct git_call call = { .words = WORDS("diff-index", "--patch", "--binary",
						"--ignore-submodules=untracked", "HEAD", "--") };
	TRY(git_run(worktree->git, &call, &patch, diag));
	if (strstr(patch.out, "\n+Subproject commit "))
		return diag_fail(diag, -ENOTSUP, NULL, "a submodule has changes that are not committed");

	struct git copy = repository_at(worktree->root);
	call = (struct git_call){ WORDS("apply", "--index", "--whitespace=nowarn"), patch.out,
				  patch.out_size };
	return patch.out_size > 0 ? git_run(&copy, &call, &output, diag) : 0;
}

bool worktree_can_match_length(const struct git *git)
{
	return strlen(git->root) >= strlen("/tmp/XXXXXX/0");
}

void worktree_remove(struct worktree *worktree)
{
	/* With the files gone first, git has only its record to drop, and no reason to refuse. */
	file_remove_scratch(&worktree->scratch);
	if (worktree->root) {
		struct diag ignored;
		AUTO_CAPTURE struct capture output = { 0 };
		struct git_call call = { .words = WORDS("worktree", "remove", "--force", worktree->root) };
		git_run(worktree->git, &call, &output, &ignored);
	}
	free(TAKE(worktree->root));
}
