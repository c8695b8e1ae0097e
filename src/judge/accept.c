/* accept.c: amending a commit gives it a new name, so its runs are copied to that name. An allowance file is
 * named after the commit and its content, so writing it twice gives one file. */
#include "judge/accept.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "allow/allow.h"
#include "baseline/baseline.h"
#include "git/amend.h"
#include "util/file.h"
#include "util/hash.h"
#include "util/text.h"

struct run_copier {
	struct store *store;
	struct revision to;
};

static int copy_run(void *context, const struct run *run, struct diag *diag)
{
	const struct run_copier *copier = context;
	struct run copy = *run;
	copy.revision = copier->to;
	return store_add(copier->store, &copy, STORE_AS_DATED, diag);
}

static int refuse_other_revision(struct project *project, struct diag *diag)
{
	if (project->revision.changes)
		return diag_fail(
			diag, -EINVAL, "paste the allowance into your next commit's message, or use --file",
			"files are modified, so HEAD is the baseline, and an allowance in it would not count");
	struct revision head;
	TRY(project_resolve(project, "HEAD", &head, diag));
	if (!text_equal(head.commit, project->revision.commit))
		return diag_fail(diag, -EINVAL, "leave out --commit and PERFWARD_COMMIT",
				 "only HEAD can be amended, and %.*s was judged", GIT_SHORT_LENGTH,
				 project->revision.commit);
	return 0;
}

static size_t count_allowances(const char *text)
{
	AUTO_ALLOWANCES struct allowances set = { 0 };
	allow_parse(&set, text, strlen(text), &(struct allow_source){ "" });
	return set.all.count;
}

int accept_amend(struct project *project, const char *allowance, const char **ret_commit, struct diag *diag)
{
	AUTO_FREE char *old = NULL;
	TRY(refuse_other_revision(project, diag));
	TRY(git_head_message(project->git, &old, diag));
	AUTO_FREE char *plain = git_extend_message(old, "");
	AUTO_FREE char *message = git_extend_message(old, allowance);
	if (count_allowances(message) <= count_allowances(plain))
		return diag_fail(
			diag, -EINVAL, "close it with 'git commit --amend', or use --file",
			"HEAD's message leaves a code fence or other quotation open, so an allowance at its end would not count");
	AUTO_STORE struct store *store = NULL;
	TRY(store_open(project->store_path, STORE_WRITE, &store, diag));

	struct run_copier copier = { .store = store };
	TRY(git_amend_message(project->git, message, diag));
	TRY(project_resolve(project, "HEAD", &copier.to, diag));
	*ret_commit = copier.to.commit;

	/* The same-tree rule would find them, but not surely these if other commits share the tree. */
	struct run_filter filter = { .commit = project->revision.commit, .unmodified_only = true };
	TRY(store_begin(store, diag));
	TRY(store_each_run(store, &filter, &(struct run_sink){ copy_run, &copier }, diag));
	return store_commit(store, diag);
}

int accept_file(struct project *project, const char *allowance, const char **ret_path, struct diag *diag)
{
	/* Two branches never pick one name, so these files do not conflict. The comment keeps git from taking
	 * the file for an old one that was renamed. */
	const char *commit = project->revision.commit;
	uint32_t digest =
		(uint32_t)hash_text(hash_text(HASH_START, project->revision.changes ?: ""), allowance);
	*ret_path = arena_printf(&project->arena, ALLOWANCE_DIR "/%.*s-%08" PRIx32 ".txt", GIT_SHORT_LENGTH,
				 commit, digest);
	AUTO_FREE char *folder = text_printf("%s/" ALLOWANCE_DIR, project->root);
	AUTO_FREE char *path = text_printf("%s/%s", project->root, *ret_path);

	struct stat status;
	if (lstat(folder, &status) == 0 && !S_ISDIR(status.st_mode))
		return diag_fail(diag, -ENOTDIR, "move it away", "'%s' is not a folder", folder);
	TRY(file_make_dirs(folder, diag));

	AUTO_OUTPUT struct output output = { 0 };
	TRY(output_open(&output, path, diag));
	fprintf(output.stream, "# Accepted at %s. Say here why the change is worth it.\n\n%s", commit,
		allowance);
	return output_commit(&output, diag);
}

int accept_pin(struct project *project, size_t *ret_count, struct diag *diag)
{
	if (access(project->store_path, F_OK) < 0)
		return diag_fail(diag, -ENOENT, "measure with 'perfward run -- COMMAND' first",
				 "nothing was measured: there is no store at %s", project->store_path);
	AUTO_STORE struct store *store = NULL;
	TRY(store_open(project->store_path, STORE_WRITE, &store, diag));
	return baseline_pin(store, &project->revision, ret_count, diag);
}
