/* project.c: finding the repository, the store and the revision. Outside git, and in a repository that has no
 * commit yet, a label takes the place of a commit. */
#include "config/project.h"

#include <sys/stat.h>

#include "git/history.h"
#include "util/cleanup.h"
#include "util/text.h"

/* An unpacked archive may bring such a link along, and nobody asked for a write to where it leads. */
static int use_default_store(struct project *project, const char *here, struct diag *diag)
{
	static const char *const steps[] = { ".perfward", ".perfward/store.db" };
	struct stat status;

	for (size_t i = 0; i < LENGTH(steps); i++)
		if (lstat(steps[i], &status) == 0 && S_ISLNK(status.st_mode))
			return diag_fail(diag, -ELOOP, "name the store with --db or PERFWARD_DB",
					 "'%s' is a symbolic link", steps[i]);
	project->store_path = arena_printf(&project->arena, "%s/.perfward/store.db", here);
	return 0;
}

int project_open(struct project *project, const struct project_options *options, struct diag *diag)
{
	struct arena *arena = &project->arena;
	AUTO_FREE char *here = getcwd(NULL, 0);
	if (!here)
		return diag_errno(diag, NULL, "cannot find the working directory");

	int found = git_discover(arena, &project->repository, diag);
	TRY(found);
	project->git = found ? &project->repository : NULL;
	project->root = found ? project->repository.root : arena_strdup(arena, here);
	project->given_commit = options->commit;
	project->revision_is_given = options->commit != NULL;

	if (options->db && *options->db == '/')
		project->store_path = options->db;
	else if (options->db)
		project->store_path = arena_printf(arena, "%s/%s", here, options->db);
	else if (found)
		project->store_path =
			arena_printf(arena, "%s/perfward/store.db", project->repository.common_dir);
	else
		TRY(use_default_store(project, here, diag));
	return 0;
}

int project_revision_start(struct project *project, struct diag *diag)
{
	bool asked = project->query.head.pid != 0 || project->query.head.out;
	if (!project->git || project->given_commit || asked)
		return 0;
	return status_ask(project->git, &project->query, diag);
}

static int take_given_revision(struct project *project, struct diag *diag)
{
	const char *given = project->given_commit;
	if (project->git && !git_is_object_name(given))
		return project_resolve(project, given, &project->revision, diag);

	TRY(name_check("commit", given, diag));
	project->revision.commit = given;
	/* These two describe PERFWARD_COMMIT, not another commit that --commit names. */
	if (text_equal(given, text_getenv("PERFWARD_COMMIT"))) {
		project->revision.tree = text_getenv("PERFWARD_TREE");
		project->revision.changes = text_getenv("PERFWARD_CHANGES");
	}
	return 0;
}

int project_revision(struct project *project, struct diag *diag)
{
	if (project->revision.commit)
		return 0;
	if (project->given_commit)
		return take_given_revision(project, diag);

	struct revision revision = { .commit = DEFAULT_LABEL };
	if (project->git) {
		TRY(project_revision_start(project, diag));
		int has_commit =
			status_answer(project->git, &project->query, &project->arena, &revision, diag);
		TRY(has_commit);
		if (!has_commit)
			project->git = NULL;
	}
	project->revision = revision;
	return 0;
}

/* Whether the branch checked out has no commit yet. */
static bool is_unborn(const struct git *git)
{
	struct diag ignored;
	AUTO_HISTORY struct git_history history = { 0 };
	return git_first_parents(git, "HEAD", 1, &history, &ignored) == -ENOENT;
}

int project_resolve(struct project *project, const char *rev, struct revision *ret, struct diag *diag)
{
	if (project->git) {
		int result = git_resolve(project->git, rev, &project->arena, ret, diag);
		if (result != -ENOENT || !is_unborn(project->git))
			return result;
		project->git = NULL;
	}
	*ret = (struct revision){ .commit = rev };
	return name_check("label", rev, diag);
}

const char *project_folder(struct project *project)
{
	AUTO_FREE char *here = project->git ? getcwd(NULL, 0) : NULL;
	const char *folder = here ? text_below_folder(here, project->root) : NULL;
	arena_keep(&project->arena, &folder);
	return folder;
}

void project_close(struct project *project)
{
	status_query_free(&project->query);
	arena_free(&project->arena);
}
