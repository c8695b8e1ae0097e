#include "suite/driver.h"

#include <string.h>
#include <sys/stat.h>

#include "suite/alias.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/text.h"

static const struct driver *const drivers[] = { &driver_meson, &driver_ctest, &driver_automake,
						&driver_cargo };

static void copy_command(struct driving *driving, const char *const *command)
{
	driving->argv.count = 0;
	driving->build_dir = driving->cwd;
	string_list_extend(&driving->argv, command);
}

int driver_recognise(struct driving *driving, const struct driver **ret, struct diag *diag)
{
	AUTO_ARRAY string_list command = { 0 };
	string_list_extend(&command, driving->argv.items);
	copy_command(driving, command.items);
	int expanded = alias_expand(driving, diag);
	TRY(expanded);
	if (expanded) {
		command.count = 0;
		string_list_extend(&command, driving->argv.items);
	}

	for (size_t i = 0; i < LENGTH(drivers); i++) {
		copy_command(driving, command.items);
		int recognised = drivers[i]->recognise(driving, diag);
		*ret = drivers[i];
		if (recognised != 0)
			return recognised;
	}
	*ret = NULL;
	copy_command(driving, command.items);
	return 0;
}

const struct driver *driver_named(const char *name)
{
	for (size_t i = 0; i < LENGTH(drivers); i++)
		if (text_equal(drivers[i]->name, name))
			return drivers[i];
	return NULL;
}

bool driving_runs(const struct driving *driving, const char *program)
{
	return text_equal(basename(driving->argv.items[0]), program);
}

void driving_remove(struct driving *driving, size_t index, size_t count)
{
	string_list *argv = &driving->argv;
	memmove(argv->items + index, argv->items + index + count,
		(argv->count - index - count + 1) * sizeof(*argv->items));
	argv->count -= count;
}

const char *driving_take_option(struct driving *driving, const char *const *spellings)
{
	string_list *argv = &driving->argv;

	for (size_t i = 1; i < argv->count && !text_equal(argv->items[i], "--"); i++) {
		for (const char *const *spelling = spellings; *spelling; spelling++) {
			const char *rest = text_after_prefix(argv->items[i], *spelling);
			bool is_long = (*spelling)[1] == '-';
			if (!rest || (is_long && *rest && *rest != '=') || (!*rest && !argv->items[i + 1]))
				continue;

			const char *value = *rest ? rest + is_long : argv->items[i + 1];
			driving_remove(driving, i, *rest ? 1 : 2);
			return value;
		}
	}
	return NULL;
}

void driving_take_build_dir(struct driving *driving, const char *const *spellings)
{
	for (const char *folder; (folder = driving_take_option(driving, spellings));) {
		const char *path =
			*folder == '/' ? folder
				       : arena_printf(&driving->arena, "%s/%s", driving->build_dir, folder);
		AUTO_FREE char *resolved = realpath(path, NULL);
		driving->build_dir = resolved ?: path;
		arena_keep(&driving->arena, &driving->build_dir);
	}
}

void driving_insert(struct driving *driving, size_t index, const char *const *words)
{
	AUTO_ARRAY string_list rest = { 0 };
	string_list_extend(&rest, driving->argv.items + index);
	driving->argv.count = index;
	string_list_extend(&driving->argv, words);
	if (rest.count)
		string_list_extend(&driving->argv, rest.items);
}

int driver_map_source(struct pass *pass, const char *source, const char **ret, struct diag *diag)
{
	AUTO_FREE char *resolved = source ? realpath(source, NULL) : NULL;
	*ret = resolved ? pass_path(pass, resolved) : NULL;
	if (*ret && *ret != resolved)
		return 0;
	return diag_fail(diag, -ENOEXEC, "give the commands that build a fresh checkout with --build",
			 "the build folder was not configured from this repository, but from '%s'",
			 source ?: "");
}

int driver_read(const char *folder, const char *name, char **ret, struct diag *diag)
{
	AUTO_FREE char *path = text_printf("%s/%s", folder, name);
	return file_read(path, BUILD_FILE_MAX_BYTES, ret, NULL, diag);
}

int driver_read_json(const char *folder, const char *name, json_t **ret, struct diag *diag)
{
	AUTO_FREE char *text = NULL;
	TRY(driver_read(folder, name, &text, diag));
	*ret = json_loads(text, 0, NULL);
	return *ret ? 0 : diag_fail(diag, -EINVAL, NULL, "cannot read '%s' in '%s'", name, folder);
}

enum outcome driver_outcome_by_status(const struct driving *driving, const struct run *run)
{
	enum {
		STATUS_SKIP = 77
	};
	if (run->status == STATUS_SKIP)
		return OUTCOME_SKIPPED;
	return driving->passed ? OUTCOME_PASSED : OUTCOME_UNKNOWN;
}

FILE *driving_open_log(const struct driving *driving, const char *path)
{
	struct stat status;
	if (!path || stat(path, &status) < 0)
		return NULL;
	struct timespec written = status.st_mtim, started = driving->started;
	bool is_old = written.tv_sec != started.tv_sec ? written.tv_sec < started.tv_sec
						       : written.tv_nsec < started.tv_nsec;
	return is_old ? NULL : fopen(path, "re");
}

int driver_create(const char *scratch, const char *name, FILE **ret, struct diag *diag)
{
	AUTO_FREE char *path = text_printf("%s/%s", scratch, name);
	*ret = fopen(path, "ae");
	return *ret ? 0 : diag_errno(diag, NULL, "cannot write '%s' in '%s'", name, scratch);
}

void driving_free(struct driving *driving)
{
	array_free(&driving->argv);
	array_free(&driving->env);
	array_free(&driving->test_env);
	array_free(&driving->wrapper);
	array_free(&driving->tests);
	outcomes_free(&driving->outcomes);
	arena_free(&driving->arena);
}
