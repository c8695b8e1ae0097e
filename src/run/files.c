/* files.c: turns the files that a command has used into conditions. Those from outside the checkout count by
 * their version, if they are code. Those inside it are the commit's own, unless they lay there untracked
 * before the build began. */
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "model/command.h"
#include "model/conditions.h"
#include "run/contents.h"
#include "run/identity.h"
#include "run/job.h"
#include "util/cleanup.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/text.h"
#include "util/variables.h"

enum {
	MOST_OUTSIDE_FILES = 200,
	LEFTOVERS_MAX_BYTES = 256 << 20
};

static const char *const module_names[] = { "*.py",  "*.pl",  "*.pm",  "*.rb",  "*.lua", "*.js",  "*.mjs",
					    "*.cjs", "*.jar", "*.php", "*.tcl", "*.sh",  "*.awk", NULL };

/* What a build makes, by its path from the root. The commit decides what is in these. */
static const char *const product_paths[] = { "*.o",     "*.a",       "*.la",     "*.so",     "*.so.*",
					     "*.class", "*.jar",     "*.wasm",   "*.beam",   "*.hi",
					     "build/*", "build-*/*", "_build/*", "target/*", "dist/*",
					     "out/*",   NULL };

/* Where a checkout holds tools that are no part of the project. */
static const char *const tool_paths[] = { ".*/*",           "*/.*/*",           "venv/*", "*/venv/*",
					  "node_modules/*", "*/node_modules/*", NULL };

/* Where it holds other people's packages. */
static const char *const package_paths[] = { "*venv/*",  "*node_modules/*", "*.deps/*", "*vcpkg_installed/*",
					     ".conda/*", ".pixi/*",         ".tox/*",   NULL };

/* Caches that move no count: the names that pytest only adds to, and for a case also bytecode and the list of
 * failures, since imports and collection are left out. */
static bool is_idle_cache(const char *relative, bool is_of_cases)
{
	return text_ends_with(relative, ".pytest_cache/v/cache/nodeids") ||
	       (is_of_cases &&
		text_matches_any(WORDS("*__pycache__/*.pyc", "*.pytest_cache/v/cache/lastfailed"), relative));
}

struct file_sorter {
	const struct plan *plan;
	const char *root;
	int64_t started_ns, run_started_ns;
	string_list *entries;
	struct arena *arena;

	struct keyset sorted; /* the device and inode of each file that is done with */
	struct keyset leftovers;
	bool has_read_leftovers;
	string_list inputs;
	size_t n_outside;
	bool uses_checkout, uses_locale, uses_installed;
	const char *strayed;
	struct contents contents;
};

static void sorter_free(struct file_sorter *sorter)
{
	keyset_free(&sorter->sorted);
	keyset_free(&sorter->leftovers);
	array_free(&sorter->inputs);
	contents_free(&sorter->contents);
}

/* Whether the build or a test has written the file, wherever it lies. */
static bool is_fresh(const struct file_sorter *sorter, const struct stat *status)
{
	return clock_timespec_ns(status->st_ctim) >= sorter->started_ns;
}

static bool is_first_use(struct file_sorter *sorter, const struct stat *status)
{
	const uint64_t key[] = { status->st_dev, status->st_ino };
	return keyset_add_bytes(&sorter->sorted, key, sizeof(key), NULL);
}

static bool is_library(const char *path)
{
	return text_ends_with(path, ".so") || strstr(basename(path), ".so.");
}

/* Python's own modules change only with its interpreter, and a test may load hundreds of them. */
static bool is_module(const char *path)
{
	return text_matches_any(module_names, path) &&
	       !(text_matches("*/lib/python[23].[0-9]*/*", path) && !strstr(path, "-packages/"));
}

/* Many modules have the same name, so each is named with its folder or, in Python, with all its packages. */
static void add_outside(struct file_sorter *sorter, enum file_use use, const char *path,
			const struct stat *status)
{
	struct arena *arena = sorter->arena;
	const char *name = NULL;
	if (use != FILE_FOUND && is_library(path) && !text_after_prefix(path, "/etc/")) {
		name = arena_printf(arena, "library %s", identity_stem(path, arena));
	} else if (use == FILE_RUN) {
		name = arena_printf(arena, "program %s", identity_stem(path, arena));
	} else if (is_module(path)) {
		const char *packages = strstr(path, "-packages/");
		const char *folder =
			packages ? strchr(packages, '/') : memrchr(path, '/', strrchr(path, '/') - path);
		name = arena_printf(arena, "module %s", folder ? folder + 1 : path);
	}
	if (name && is_first_use(sorter, status) && sorter->n_outside++ < MOST_OUTSIDE_FILES)
		conditions_add(sorter->entries, arena, name, identity_of_file(path, arena));
}

/* The list names an untracked folder, and not the files in it. */
static bool is_left_over(struct file_sorter *sorter, const char *relative)
{
	AUTO_FREE char *list = NULL;
	size_t size = 0;
	if (!sorter->has_read_leftovers &&
	    file_read(sorter->plan->leftovers, LEFTOVERS_MAX_BYTES, &list, &size, &(struct diag){ 0 }) >= 0)
		for (const char *name = list; name < list + size; name += strlen(name) + 1)
			keyset_add(&sorter->leftovers, name, NULL);
	sorter->has_read_leftovers = true;

	for (const char *slash = relative; (slash = strchr(slash, '/')); slash++)
		if (keyset_find_bytes(&sorter->leftovers, relative, slash + 1 - relative, NULL))
			return true;
	return keyset_find(&sorter->leftovers, relative, NULL);
}

static bool is_in_build_folder(const struct file_sorter *sorter, const char *path)
{
	const char *folder = sorter->plan->build_dir;
	return folder && text_below_folder(path, folder);
}

/* A cache can lie among the products of a build. */
static bool is_product(const struct file_sorter *sorter, const char *path, const char *relative,
		       const struct stat *status)
{
	if (strcasestr(relative, "cache") && !strstr(relative, "CMakeCache") && !(status->st_mode & S_IXUSR))
		return false;
	return (status->st_mode & S_IXUSR) || text_matches_any(product_paths, relative) ||
	       is_in_build_folder(sorter, path);
}

static void add_inside(struct file_sorter *sorter, enum file_use use, const char *path,
		       const struct stat *status)
{
	const char *relative = sorter->root ? text_from_folder(path, sorter->root) : NULL;
	sorter->uses_checkout = true;
	contents_add_file(&sorter->contents, path);
	bool is_code = use == FILE_RUN || (use != FILE_FOUND && is_library(path));
	if (is_code && !is_fresh(sorter, status) && text_matches_any(package_paths, relative))
		add_outside(sorter, use, path, status);
	else if (is_code)
		conditions_add(sorter->entries, sorter->arena, "built by",
			       identity_of_makers(path, sorter->arena));
	else if (relative && sorter->plan->leftovers && use != FILE_FRESH &&
		 !is_idle_cache(relative, sorter->plan->cases) &&
		 !is_product(sorter, path, relative, status) && is_left_over(sorter, relative) &&
		 is_first_use(sorter, status))
		string_list_add(&sorter->inputs, arena_strdup(sorter->arena, relative));
}

/* Unless its folder is new each time, every checkout puts such a file in the same place, so it is that of
 * whichever was built last. */
static void add_fresh_outside(struct file_sorter *sorter, enum file_use use, const char *path,
			      const struct stat *status)
{
	bool is_code = use == FILE_RUN || is_library(path) || is_module(path);
	sorter->uses_checkout = true;
	contents_add_file(&sorter->contents, path);
	sorter->uses_installed |= is_code && !command_is_in_go_work_folder(path, strlen(path)) &&
				  clock_timespec_ns(status->st_ctim) < sorter->run_started_ns;
}

/* A virtual environment of Python's may have any name. */
static bool is_of_tool(const char *root, const char *relative)
{
	AUTO_FREE char *mark = text_printf("%s/%.*s/pyvenv.cfg", root, (int)strcspn(relative, "/"), relative);
	return text_matches_any(tool_paths, relative) || access(mark, F_OK) == 0;
}

static void sort_file(struct file_sorter *sorter, enum file_use use, const char *path)
{
	struct stat status;
	AUTO_FREE char *resolved = realpath(path, NULL);
	if (!resolved || stat(resolved, &status) < 0 || !S_ISREG(status.st_mode))
		return;
	sorter->uses_locale |= strstr(resolved, "/lib/locale/") != NULL;

	const char *users_root = sorter->plan->users_root;
	const char *of_user = users_root ? text_from_folder(resolved, users_root) : NULL;
	if ((sorter->root && text_below_folder(resolved, sorter->root)) ||
	    is_in_build_folder(sorter, resolved))
		add_inside(sorter, use, resolved, &status);
	else if (of_user && use != FILE_FOUND && !is_of_tool(users_root, of_user))
		sorter->strayed = sorter->strayed ?: arena_strdup(sorter->arena, of_user);
	else if (is_fresh(sorter, &status))
		add_fresh_outside(sorter, use, resolved, &status);
	else
		add_outside(sorter, use, path, &status);
}

static const char *describe_locale(struct job *job)
{
	const char *all = variables_get(job->envp.items, "LC_ALL");
	return all && *all
		       ? all
		       : conditions_of_variables(job->envp.items, WORDS("LANG", "LC_*"), NULL, &job->arena);
}

/* A set-up may do anything, and a case goes by the whole of its test. */
static bool wants_contents(const struct job *job, const char *root)
{
	return job->plan->full && root && job->kind->list_files && !job->plan->has_setup &&
	       !job->request->words && !job->is_fed_by_pipe &&
	       !keyset_find(&job->files, FILES_MAY_LACK_SOME, NULL);
}

/* The variables that perfward gives a test name its own descriptors. */
static void add_surroundings(const struct job *job, struct contents *contents)
{
	AUTO_FREE char *input = realpath(job->plan->stdin_path ?: "/dev/stdin", NULL);
	AUTO_FREE char *folder = realpath(job->plan->cwd ?: ".", NULL);
	struct stat status;

	full_list_dropped(job->plan, job->envp.items, &contents->dropped);
	if (input && stat(input, &status) == 0 && S_ISREG(status.st_mode))
		contents_add_file(contents, input);
	contents_add_text(contents, folder ?: "");
	contents_add_command(contents, job->run.command);
	ARRAY_FOREACH(variable, &job->envp)
		if (!text_matches_any(WORDS("PERFWARD_*", "PERF_CTL_*", "PERF_ACK_*"), *variable))
			contents_add_text(contents, *variable);
}

void job_describe_files(struct job *job, const char *root, string_list *entries)
{
	const struct plan *plan = job->plan;
	bool sees_reads = job->kind->list_files;
	AUTO(sorter_free)
	struct file_sorter sorter = {
		plan, root, job->counting.started_ns, job->run.time_ms * NS_PER_MS, entries, &job->arena
	};

	sorter.contents = (struct contents){ root, .is_unknown = !wants_contents(job, root) };
	if (!sorter.contents.is_unknown)
		add_surroundings(job, &sorter.contents);
	ARRAY_FOREACH(file, &job->files.keys)
		sort_file(&sorter, (enum file_use)file->bytes[0], file->bytes + 1);

	if (sees_reads)
		conditions_add(entries, &job->arena, "locale",
			       sorter.uses_locale ? describe_locale(job) : "C");
	if (sees_reads && plan->leftovers)
		conditions_add(entries, &job->arena, CONDITION_INPUTS,
			       identity_of_files(root, &sorter.inputs, &job->arena));
	if (sees_reads && plan->users_root && !sorter.uses_checkout)
		conditions_add(entries, &job->arena, TAG_DETACHED, "");
	conditions_add(entries, &job->arena, TAG_INSTALLED, sorter.uses_installed ? "" : NULL);
	conditions_add(entries, &job->arena, TAG_CONTENTS,
		       contents_fingerprint(&sorter.contents, &job->arena));
	ARRAY_FOREACH(name, &sorter.contents.named)
		conditions_add(entries, &job->arena, TAG_DROPPED, *name);
	conditions_add(entries, &job->arena, TAG_STRAYED, sorter.strayed);
	job->run.failed |= sorter.strayed != NULL;
}
