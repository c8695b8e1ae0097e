/* conditions.c: gathers the conditions of a run: those that only its own process can see, those of the files
 * that it used, and those that gate has found for the whole suite. It starts no process. */
#include "model/conditions.h"

#include <string.h>

#include "run/job.h"
#include "util/text.h"
#include "util/variables.h"

/* The variables that tune a loader, an allocator or a runtime. Each counts only for a command that has used a
 * file with that text in its name. */
static const struct {
	const char *name, *user;
} telling_variables[] = {
	{ "LD_PRELOAD", "" },
	{ "LD_BIND_NOW", "" },
	{ "GLIBC_TUNABLES", "" },
	{ "MALLOC_*", "" },
	{ "GOMAXPROCS", "" },
	{ "GOGC", "" },
	{ "GHCRTS", "" },
	{ "OMP_*", "omp" },
	{ "PYTHONOPTIMIZE", "python" },
	{ "PYTHONHASHSEED", "python" },
	{ "PYTHONMALLOC", "python" },
	{ "PYTHONDONTWRITEBYTECODE", "python" },
	{ "NODE_OPTIONS", "node" },
	{ "JAVA_TOOL_OPTIONS", "jvm" },
};

static const char *describe_variables(struct job *job, const char *root)
{
	AUTO_ARRAY string_list names = { 0 };
	for (size_t i = 0; i < LENGTH(telling_variables); i++) {
		bool counts = !*telling_variables[i].user;
		ARRAY_FOREACH(file, &job->files.keys)
			counts = counts || (file->bytes[0] != FILE_FOUND &&
					    strstr(basename(file->bytes), telling_variables[i].user));
		if (counts)
			string_list_add(&names, telling_variables[i].name);
	}
	return conditions_of_variables(job->envp.items, names.items, root, &job->arena);
}

/* GitHub's hosted runners name their image in two variables, and GitLab a job's container in one. */
static const char *describe_image(struct arena *arena)
{
	const char *system = text_getenv("ImageOS"), *version = text_getenv("ImageVersion");
	if (system && version)
		return arena_printf(arena, "%s %s", system, version);
	return system ?: text_getenv("CI_JOB_IMAGE");
}

static void add_if_mentioned(struct job *job, string_list *entries, const char *tag, const char *folder)
{
	if (folder && strstr(job->run.command, folder))
		conditions_add(entries, &job->arena, tag, folder);
}

void job_describe_conditions(struct job *job)
{
	const struct plan *plan = job->plan;
	const struct project *project = job->request->project;
	const char *root = plan->root ?: project ? project->root : NULL;
	struct arena *arena = &job->arena;
	AUTO_ARRAY string_list entries = { 0 };

	ARRAY_FOREACH(entry, &plan->conditions)
		if (!(job->kind->list_files && text_after_prefix(*entry, TAG_LEFTOVERS)))
			string_list_add(&entries, *entry);
	job_describe_steadiness(job, &entries);
	conditions_add(&entries, arena, "image", describe_image(arena));
	conditions_add(&entries, arena, "variables", describe_variables(job, root));
	add_if_mentioned(job, &entries, TAG_ROOT, root);
	if (plan->build_dir && !(root && text_below_folder(plan->build_dir, root)))
		add_if_mentioned(job, &entries, TAG_BUILD, plan->build_dir);
	job_describe_files(job, root, &entries);
	job->run.machine.conditions = conditions_join(job->run.machine.conditions, &entries, arena);
}
