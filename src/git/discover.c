/* discover.c: finds the repository as git would. The usual layouts are read directly, because every wrapped
 * test needs the answer; for anything else git is asked. */
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "git/git.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/text.h"

enum {
	POINTER_FILE_MAX_BYTES = 8192
};

static int ask_git(struct arena *arena, struct git *ret, struct diag *diag)
{
	AUTO_CAPTURE struct capture answer = { 0 };
	struct git_call call = {
		.words = WORDS("rev-parse", "--path-format=absolute", "--git-common-dir", "--git-dir",
			       "--show-toplevel"),
		.may_fail = true, /* as it does, after two lines, where there is no work tree */
	};
	TRY(git_run(&(struct git){ 0 }, &call, &answer, diag));

	char *rest = arena_strdup(arena, answer.out);
	const char **env = arena_alloc(arena, 3, sizeof(*env));
	const char *common_dir = strsep(&rest, "\n");
	const char *git_dir = strsep(&rest, "\n");
	const char *top = strsep(&rest, "\n");
	if (!top)
		return 0;

	bool bare = !*top;
	*ret = (struct git){ .root = bare ? git_dir : top, .common_dir = common_dir, .bare = bare };
	if (!text_getenv("GIT_DIR") && !text_getenv("GIT_WORK_TREE"))
		return 1;

	/* They may be relative, and git will run at the root. */
	env[0] = arena_printf(arena, "GIT_DIR=%s", git_dir);
	env[1] = bare ? "GIT_WORK_TREE" : arena_printf(arena, "GIT_WORK_TREE=%s", top);
	ret->env = env;
	return 1;
}

/* The type bits of dir/name, or 0 if it does not exist. */
static mode_t entry_type(const char *dir, const char *name)
{
	struct stat status;
	char path[PATH_MAX];
	bool fits = snprintf(path, sizeof(path), "%s/%s", dir, name) < (int)sizeof(path);
	return fits && stat(path, &status) == 0 ? status.st_mode & S_IFMT : 0;
}

/* Follows the file dir/name, which holds prefix and then a path that may be relative to dir. */
static int follow_pointer(const char *dir, const char *name, const char *prefix, struct arena *arena,
			  const char **ret, struct diag *diag)
{
	AUTO_FREE char *content = NULL;
	const char *file = arena_printf(arena, "%s/%s", dir, name);
	TRY(file_read(file, POINTER_FILE_MAX_BYTES, &content, NULL, diag));

	const char *target = text_after_prefix(text_trim(content), prefix);
	if (!target)
		return diag_fail(diag, -EINVAL, NULL, "'%s' does not name a git folder", file);
	const char *joined = *target == '/' ? target : arena_printf(arena, "%s/%s", dir, target);
	AUTO_FREE char *resolved = realpath(joined, NULL);
	if (!resolved)
		return diag_errno(diag, NULL, "cannot follow '%s' to '%s'", file, target);
	*ret = arena_strdup(arena, resolved);
	return 0;
}

/* Returns 1 if dir is the top of a work tree. The file system's root is "". */
static int look_at(const char *dir, struct arena *arena, struct git *ret, struct diag *diag)
{
	bool linked = S_ISREG(entry_type(dir, ".git"));
	if (!linked && !entry_type(dir, ".git/HEAD"))
		return 0;

	*ret = (struct git){ .root = *dir ? arena_strdup(arena, dir) : "/",
			     .common_dir = arena_printf(arena, "%s/.git", dir) };
	if (linked)
		TRY(follow_pointer(dir, ".git", "gitdir: ", arena, &ret->common_dir, diag));
	if (linked && entry_type(ret->common_dir, "commondir"))
		TRY(follow_pointer(ret->common_dir, "commondir", "", arena, &ret->common_dir, diag));
	return 1;
}

static bool is_ceiling(const char *dir)
{
	AUTO_FREE char *ceilings = text_copy(text_getenv("GIT_CEILING_DIRECTORIES") ?: "");
	for (char *rest = ceilings, *ceiling; (ceiling = strsep(&rest, ":"));) {
		AUTO_FREE char *resolved = *ceiling == '/' ? realpath(ceiling, NULL) : NULL;
		if (text_equal(resolved, dir))
			return true;
	}
	return false;
}

static dev_t device_of(const char *dir)
{
	struct stat status;
	return stat(*dir ? dir : "/", &status) == 0 ? status.st_dev : 0;
}

/* Also where git cannot tell. */
static bool is_tracked(const struct git *git, const char *path)
{
	AUTO_CAPTURE struct capture listing = { 0 };
	struct git_call call = { .words = WORDS("ls-files", "--", path),
				 .env = WORDS("GIT_LITERAL_PATHSPECS=1") };
	struct diag ignored;
	return git_run(git, &call, &listing, &ignored) < 0 || listing.out_size > 0;
}

int git_discover(struct arena *arena, struct git *ret, struct diag *diag)
{
	static const char *const overrides[] = { "GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR",
						 "GIT_DISCOVERY_ACROSS_FILESYSTEM" };
	for (size_t i = 0; i < LENGTH(overrides); i++)
		if (text_getenv(overrides[i]))
			return ask_git(arena, ret, diag);

	AUTO_FREE char *dir = getcwd(NULL, 0);
	if (!dir)
		return diag_errno(diag, NULL, "cannot find the working directory");

	/* git takes any folder with these for a repository, and runs what its config says. Anyone can commit
	 * one. */
	AUTO_FREE char *bare = NULL;
	for (dev_t device = device_of(dir);;) {
		int found = look_at(dir, arena, ret, diag);
		if (found > 0 && bare && !is_tracked(ret, bare))
			break;
		if (found != 0)
			return found;
		if (!bare && entry_type(dir, "HEAD") &&
		    (entry_type(dir, "objects") || entry_type(dir, "commondir")))
			bare = text_printf("%s/HEAD", dir);

		char *slash = strrchr(dir, '/');
		if (!slash)
			break;
		*slash = '\0';
		if (is_ceiling(dir) || device_of(dir) != device)
			break;
	}
	return bare ? ask_git(arena, ret, diag) : 0;
}
