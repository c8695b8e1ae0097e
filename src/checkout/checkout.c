/* checkout.c: opening a checkout, and moving paths from the user's work tree into it. A path that is missed
 * here would make both sides of a comparison run the user's files, and so hide any change. */
#include "checkout/checkout.h"

#include <string.h>
#include <sys/stat.h>

#include "process/interrupt.h"
#include "util/cleanup.h"
#include "util/clock.h"
#include "util/stage.h"
#include "util/text.h"
#include "util/variables.h"

int checkout_open(struct checkout *checkout, struct project *project, const struct revision *commit,
		  struct diag *diag)
{
	TRY(project_revision(project, diag));
	checkout->project = project;
	checkout->revision = commit ? *commit : project->revision;
	checkout->is_own = !commit;
	checkout->opened_ns = clock_read_ns(CLOCK_REALTIME);
	if (commit && !project->git)
		return diag_fail(diag, -EINVAL, NULL,
				 "another commit can be measured only inside a git repository");
	return commit ? worktree_create(&checkout->worktree, project->git, commit->commit, diag) : 0;
}

int checkout_open_copy(struct checkout *checkout, struct project *project, struct diag *diag)
{
	struct revision head;
	TRY(project_resolve(project, "HEAD", &head, diag));
	if (!text_equal(head.commit, project->revision.commit))
		return diag_fail(diag, -EINVAL, NULL, "the commit that was named is not the one checked out");
	TRY(checkout_open(checkout, project, &project->revision, diag));
	checkout->is_copy = true;
	return project->revision.changes || project->revision_is_given
		       ? worktree_copy_changes(&checkout->worktree, diag)
		       : 0;
}

/* Appends what `git ls-files` lists with these words. */
static int list_files(const struct git *git, const char *const *words, struct arena *arena, string_list *ret,
		      struct diag *diag)
{
	AUTO_CAPTURE struct capture listing = { 0 };
	TRY(git_run(git, &(struct git_call){ .words = words }, &listing, diag));
	for (const char *name = listing.out; name < listing.out + listing.out_size; name += strlen(name) + 1)
		string_list_add(ret, arena_strdup(arena, name));
	return 0;
}

int checkout_list_leftovers(struct checkout *checkout, struct diag *diag)
{
	const struct git *git = checkout->project->git;
	if (!checkout->is_own || checkout->has_listed_leftovers || !git || git->bare)
		return 0;
	checkout->has_listed_leftovers = true;
	return list_files(git, WORDS("ls-files", "-z", "--others", "--directory"), &checkout->arena,
			  &checkout->leftovers, diag);
}

const char *checkout_find_newer(struct checkout *checkout, const char *const *globs, int64_t time_ns)
{
	const struct git *git = checkout->project->git;
	AUTO_ARENA struct arena arena = { 0 };
	if (!git || (checkout->tracked.count == 0 &&
		     list_files(git, WORDS("ls-files", "-z", "--recurse-submodules"), &checkout->arena,
				&checkout->tracked, &(struct diag){ 0 }) < 0))
		return "a file";

	ARRAY_FOREACH(name, &checkout->tracked) {
		struct stat status;
		if (text_matches_any(globs, *name) &&
		    lstat(arena_printf(&arena, "%s/%s", git->root, *name), &status) == 0 &&
		    clock_timespec_ns(status.st_mtim) > time_ns)
			return *name;
	}
	return NULL;
}

bool checkout_differs_in(const struct checkout *checkout, const char *const *patterns)
{
	AUTO_ARRAY string_list words = { 0 };
	AUTO_CAPTURE struct capture answer = { 0 };
	string_list_extend(&words,
			   WORDS("diff", "--quiet", "--no-ext-diff", checkout->revision.commit, "--"));
	string_list_extend(&words, patterns);
	return !checkout->is_copy &&
	       git_run(checkout->project->git, &(struct git_call){ .words = words.items }, &answer,
		       &(struct diag){ 0 }) < 0;
}

void checkout_close(struct checkout *checkout)
{
	worktree_remove(&checkout->worktree);
	array_free(&checkout->leftovers);
	array_free(&checkout->tracked);
	arena_free(&checkout->arena);
	*checkout = (struct checkout){ 0 };
}

const char *checkout_path(struct checkout *checkout, const char *path)
{
	const char *rest =
		checkout->is_own || !path ? NULL : text_below_folder(path, checkout->project->root);
	return rest ? arena_printf(&checkout->arena, "%s%s", checkout->worktree.root, rest) : path;
}

/* A shell's $PWD may spell the work tree through a symbolic link. */
static const char *move_if_present(struct checkout *checkout, const char *path)
{
	const char *moved = checkout_path(checkout, path);
	AUTO_FREE char *resolved = moved == path && *path == '/' ? realpath(path, NULL) : NULL;
	if (resolved && (moved = checkout_path(checkout, resolved)) == resolved)
		return path;
	return access(moved, F_OK) < 0 ? path : moved;
}

static const char *move_assignment(struct checkout *checkout, const char *word)
{
	struct arena *arena = &checkout->arena;
	const char *rest = strchr(word, '=');
	const char *result = arena_strndup(arena, word, rest - word);

	for (size_t length; *rest; rest += 1 + length) {
		length = strcspn(rest + 1, ":");
		const char *path = arena_strndup(arena, rest + 1, length);
		result = arena_printf(arena, "%s%c%s", result, *rest, move_if_present(checkout, path));
	}
	return result;
}

void checkout_move_words(struct checkout *checkout, string_list *words)
{
	ARRAY_FOREACH(word, words) {
		bool assigns = **word != '/' && strchr(*word, '=');
		*word = assigns ? move_assignment(checkout, *word) : checkout_path(checkout, *word);
	}
}

void checkout_move_inside(struct checkout *checkout, string_list *texts)
{
	const char *own = arena_printf(&checkout->arena, "%s/", checkout->project->root);
	ARRAY_FOREACH(text, texts)
		*text = arena_replace(&checkout->arena, *text, own, checkout_path(checkout, own));
}

void checkout_move_search_paths(struct checkout *checkout, string_list *variables)
{
	ARRAY_FOREACH(variable, variables) {
		const char *ending = strstr(*variable, "PATH=");
		bool is_search_path = ending && ending < strchr(*variable, '=');
		if (!checkout->is_own && (is_search_path || text_after_prefix(*variable, "LD_PRELOAD=")))
			*variable = move_assignment(checkout, *variable);
	}
}

void checkout_variables(const struct checkout *checkout, string_list *ret)
{
	variables_copy(ret, NULL);
	if (!checkout->is_own)
		variables_change(ret, WORDS(GIT_FORGET_REPOSITORY));
}

int checkout_build(const struct spawn *step, const char *what, struct diag *diag)
{
	stage_step("building", 0, 0);
	int status = interrupt_run(step, diag);
	if (status <= 0)
		return status;
	return diag_fail(diag, -ENOEXEC,
			 "--build, or 'build' in perfward.ini, gives the command for a fresh checkout",
			 "%s failed with status %d", what, status);
}
