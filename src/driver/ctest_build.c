/* ctest_build.c: CTest builds nothing, so gate does it with CMake. All that is known about how a folder was
 * configured comes from its CMakeCache.txt. */
#include <glob.h>
#include <string.h>
#include <sys/stat.h>

#include "driver/ctest.h"
#include "model/conditions.h"
#include "util/cleanup.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/text.h"

#define CACHE_FILE "CMakeCache.txt"

static const char *const files_with_defaults[] = { "*CMakeLists.txt", "*.cmake", NULL };
const struct defaults_kind ctest_kept_defaults = { "CMakeFiles", files_with_defaults,
						   "(option|OPTION) *\\(|[[:space:]]CACHE[[:space:]]",
						   .reach_a_copy = true };

/* A line of the cache: NAME:TYPE=VALUE. */
struct cache_entry {
	const char *name, *type, *value;
};

typedef ARRAY(struct cache_entry) cache_entries;

static int read_cache(struct driver_call *call, const char *folder, cache_entries *ret, struct diag *diag)
{
	AUTO_FREE char *text = NULL;
	TRY(driver_read(folder, CACHE_FILE, &text, diag));
	for (char *rest = arena_strdup(&call->arena, text), *line; (line = strsep(&rest, "\n"));) {
		struct cache_entry entry = { .name = strsep(&line, ":") };
		entry.type = strsep(&line, "=");
		entry.value = line;
		if (line && *entry.name != '#' && *entry.name != '/')
			ARRAY_PUSH(ret, entry);
	}
	return 0;
}

static const char *find_value(const cache_entries *cache, const char *name)
{
	ARRAY_FOREACH(entry, cache)
		if (text_equal(entry->name, name))
			return entry->value;
	return NULL;
}

/* Adds what sets the entry again, in the call's checkout. */
static void copy_entry(struct driver_call *call, const char *own, const struct cache_entry *entry,
		       string_list *argv)
{
	if (text_equal(entry->name, "CMAKE_GENERATOR"))
		words_add(argv, &call->arena, "-G%s", entry->value);
	if (text_equal(entry->type, "INTERNAL") || text_equal(entry->type, "STATIC"))
		return;

	const char *moved = checkout_path(call->checkout, entry->value);

	/* A place in the user's build folder, such as one for programs, is for the project to find anew. */
	bool is_of_build =
		moved == entry->value ? text_below_folder(moved, own) != NULL : access(moved, F_OK) < 0;
	if (is_of_build && !text_equal(entry->type, "FILEPATH") && !strstr(entry->name, "PREFIX"))
		return;
	/* An untracked toolchain or dependency exists only in the user's checkout. */
	words_add(argv, &call->arena, "-D%s:%s=%s", entry->name, entry->type,
		  access(moved, F_OK) == 0 ? moved : entry->value);
}

/* An option, as against a place that CMake has found or was told. */
static bool is_choice(const struct cache_entry *entry)
{
	return text_equal(entry->type, "BOOL") || text_equal(entry->type, "STRING");
}

/* Whether another commit gets the entry even if it equals the default. */
static bool is_always_copied(const struct cache_entry *entry)
{
	return !is_choice(entry) || text_ends_with(entry->name, "_COMPILER") ||
	       text_ends_with(entry->name, "_PATH");
}

/* The cache does not say which choices the user made. So the user's sources are configured once more without
 * any, and what comes out the same is their default. Leaves ret empty if that fails. */
static void find_defaults(struct driver_call *call, const char *own, const cache_entries *cache,
			  cache_entries *ret)
{
	AUTO_ARRAY string_list argv = { 0 };
	AUTO_CAPTURE struct capture output = { 0 };
	struct diag ignored;
	const char *folder = arena_printf(&call->arena, "%s/defaults", call->checkout->worktree.scratch);

	/* Configuring may write among the sources, so the user's own are never used for it. */
	AUTO_CHECKOUT struct checkout copy = { 0 };
	if (checkout_open_copy(&copy, call->checkout->project, &ignored) < 0)
		return;
	struct checkout *wanted = call->checkout;
	call->checkout = &copy;
	string_list_extend(&argv, WORDS("cmake", "-S",
					checkout_path(&copy, find_value(cache, "CMAKE_HOME_DIRECTORY")), "-B",
					folder));
	ARRAY_FOREACH(entry, cache)
		if (is_always_copied(entry))
			copy_entry(call, own, entry, &argv);
	call->checkout = wanted;
	if (driver_ask(call, argv.items, &output, &ignored) >= 0 && output.status == 0)
		read_cache(call, folder, ret, &ignored);
}

/* Gives the variables that a preset sets in a source folder. Returns false if it has no such preset. CMake
 * shows each on a line of its own, as NAME="VALUE" or NAME:TYPE="VALUE", and those of the environment last.
 */
static bool read_preset(struct driver_call *call, const char *source, const char *preset, cache_entries *ret)
{
	AUTO_CAPTURE struct capture shown = { 0 };
	if (driver_ask(call, WORDS("cmake", "-N", "-S", source, "--preset", preset), &shown,
		       &(struct diag){ 0 }) < 0 ||
	    shown.status != 0)
		return false;

	for (char *rest = arena_strdup(&call->arena, shown.out), *line;
	     (line = strsep(&rest, "\n")) && !text_after_prefix(line, "Preset environment");) {
		char *name = text_trim(strsep(&line, "="));
		struct cache_entry entry = { .name = strsep(&name, ":") };
		strsep(&line, "\"");
		entry.value = line && text_ends_with(line, "\"")
				      ? arena_strndup(&call->arena, line, strlen(line) - 1)
				      : NULL;
		if (entry.value)
			ARRAY_PUSH(ret, entry);
	}
	return true;
}

/* The cache holds a program or a file by its whole path. */
static bool has_values(const cache_entries *cache, const cache_entries *wanted, struct arena *arena)
{
	ARRAY_FOREACH(entry, wanted) {
		const char *value = find_value(cache, entry->name) ?: "";
		if (!text_equal(value, entry->value) &&
		    !text_ends_with(value, arena_printf(arena, "/%s", entry->value)))
			return false;
	}
	return true;
}

/* The cache does not name the preset that made it, so this takes the one that accounts for most of its
 * entries, and gives those. NULL if none fits, or the source in the call's checkout lacks it. */
static const char *find_preset(struct driver_call *call, const cache_entries *cache, const char *source,
			       cache_entries *ret)
{
	AUTO_CAPTURE struct capture listing = { 0 };
	const char *home = find_value(cache, "CMAKE_HOME_DIRECTORY"), *best = NULL;
	if (driver_ask(call, WORDS("cmake", "-S", home, "--list-presets"), &listing, &(struct diag){ 0 }) < 0)
		return NULL;

	for (char *rest = listing.out, *line; (line = strsep(&rest, "\n"));) {
		AUTO_ARRAY cache_entries set = { 0 };
		AUTO_ARRAY cache_entries there = { 0 };
		strsep(&line, "\"");
		const char *name = strsep(&line, "\"");
		if (!name || !read_preset(call, home, name, &set) || set.count <= ret->count ||
		    !has_values(cache, &set, &call->arena) || !read_preset(call, source, name, &there))
			continue;
		best = arena_strdup(&call->arena, name);
		ret->count = 0;
		ARRAY_FOREACH(entry, &set)
			ARRAY_PUSH(ret, *entry);
	}
	return best;
}

static int run_build(struct driver_call *call, const char *folder, struct diag *diag)
{
	AUTO_ARRAY string_list argv = { 0 };
	string_list_extend(&argv, WORDS("cmake", "--build", folder));
	words_add(&argv, &call->arena, "-j%ld", sysconf(_SC_NPROCESSORS_ONLN));

	/* A generator with several configurations would build its first, not the one that is tested. */
	for (const char *const *word = call->argv.items; *word; word++)
		if ((text_equal(*word, "-C") || text_equal(*word, "--build-config")) && word[1])
			string_list_extend(&argv, WORDS("--config", word[1]));
	return driver_build(call, argv.items, call->cwd, "building with cmake", diag);
}

/* Defaults and presets are left to each commit, or a change of one would reach both sides and pass unseen. */
int ctest_build(struct driver_call *call, const char *own, struct diag *diag)
{
	AUTO_ARRAY cache_entries cache = { 0 };
	AUTO_ARRAY cache_entries defaults = { 0 };
	AUTO_ARRAY cache_entries of_preset = { 0 };
	AUTO_ARRAY string_list argv = { 0 };
	const char *source;

	TRY(read_cache(call, own, &cache, diag));
	TRY(driver_map_source(call, find_value(&cache, "CMAKE_HOME_DIRECTORY"), &source, diag));
	const char *preset = checkout_differs_in(call->checkout, WORDS("*[Pp]resets*.json"))
				     ? find_preset(call, &cache, source, &of_preset)
				     : NULL;
	if (preset || checkout_differs_in(call->checkout, files_with_defaults))
		find_defaults(call, own, &cache, &defaults);

	string_list_extend(
		&argv, WORDS("cmake", "-S", ".", "-B", call->build_dir, preset ? "--preset" : NULL, preset));
	ARRAY_FOREACH(entry, &cache)
		if (!find_value(&of_preset, entry->name) &&
		    (is_always_copied(entry) ||
		     !text_equal(entry->value, find_value(&defaults, entry->name))))
			copy_entry(call, own, entry, &argv);
	TRY(driver_build(call, argv.items, source, "configuring with cmake", diag));
	return run_build(call, call->build_dir, diag);
}

/* CMake writes this file once, when it first configures a folder. If no source has changed since, as in a CI
 * job, nothing in the folder can be stale. */
int ctest_refresh(struct driver_call *call, const char *top, struct diag *diag)
{
	AUTO_FREE char *pattern = text_printf("%s/CMakeFiles/*/CMakeSystem.cmake", top);
	AUTO(globfree) glob_t found = { 0 };
	struct stat status;

	if (!driver_has_file(top, CACHE_FILE))
		return 0;
	if (glob(pattern, 0, NULL, &found) == 0 && found.gl_pathc == 1 &&
	    stat(found.gl_pathv[0], &status) == 0 &&
	    !checkout_find_newer(call->checkout, WORDS("*"), clock_timespec_ns(status.st_mtim)))
		return 0;
	return run_build(call, top, diag);
}

void ctest_describe(struct driver_call *call, struct build_facts *ret)
{
	static const char *const shown[] = { "CMAKE_BUILD_TYPE",
					     "CMAKE_C*_STANDARD",
					     "CMAKE_*_FLAGS",
					     "CMAKE_INTERPROCEDURAL_OPTIMIZATION",
					     "CMAKE_POSITION_INDEPENDENT_CODE",
					     "CMAKE_UNITY_BUILD",
					     NULL };
	AUTO_ARRAY cache_entries cache = { 0 };
	read_cache(call, ret->folder, &cache, &(struct diag){ 0 });
	ret->source = find_value(&cache, "CMAKE_HOME_DIRECTORY");
	const char *type = find_value(&cache, "CMAKE_BUILD_TYPE") ?: "";

	ARRAY_FOREACH(entry, &cache) {
		const char *for_type = strstr(entry->name, "_FLAGS_");
		bool is_shown = text_matches_any(shown, entry->name) ||
				(for_type && strcasecmp(for_type + strlen("_FLAGS_"), type) == 0);
		bool is_own = !text_after_prefix(entry->name, "CMAKE_") &&
			      (is_choice(entry) || text_equal(entry->type, "UNINITIALIZED")) &&
			      !strchr(entry->value, '/') && !text_equal(entry->name, "SITE") &&
			      !text_equal(entry->name, "BUILDNAME");
		if (text_matches("CMAKE_*_COMPILER", entry->name))
			string_list_add(&ret->commands, entry->value);
		else if (*entry->value && (is_shown || is_own))
			words_add(&ret->options, &call->arena, "%s=%s", entry->name,
				  is_shown || text_equal(entry->type, "BOOL")
					  ? entry->value
					  : conditions_disguise(entry->value, &call->arena));
	}
}
