/* driver.c: the table of drivers, and what they have in common: editing a command line, naming tests, and
 * reading the files of a build folder. */
#include "driver/driver.h"

#include <string.h>
#include <sys/stat.h>

#include "git/git.h"
#include "util/cleanup.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/text.h"
#include "util/variables.h"

#define ROW(name) &driver_##name,
static const struct driver *const drivers[] = { DRIVERS(ROW) };

static void copy_command(struct driver_call *call, const char *const *command)
{
	call->argv.count = 0;
	call->build_dir = call->cwd;
	string_list_extend(&call->argv, command);
}

int driver_recognise(struct driver_call *call, const struct driver **ret, struct diag *diag)
{
	AUTO_ARRAY string_list command = { 0 };
	string_list_extend(&command, call->argv.items);
	copy_command(call, command.items);
	int expanded = driver_expand_test_target(call, diag);
	TRY(expanded);
	if (expanded) {
		command.count = 0;
		string_list_extend(&command, call->argv.items);
	}

	for (size_t i = 0; i < LENGTH(drivers); i++) {
		copy_command(call, command.items);
		int recognised = drivers[i]->recognise(call, diag);
		*ret = drivers[i];
		if (recognised != 0)
			return recognised;
	}
	*ret = NULL;
	copy_command(call, command.items);
	return 0;
}

const struct driver *driver_named(const char *name)
{
	for (size_t i = 0; i < LENGTH(drivers); i++)
		if (text_equal(drivers[i]->name, name))
			return drivers[i];
	return NULL;
}

const char *driver_variable(const struct driver_call *call, const char *name)
{
	const char *value = variables_get(call->variables.items, name);
	return value && *value ? value : NULL;
}

int driver_ask(const struct driver_call *call, const char *const *argv, struct capture *ret,
	       struct diag *diag)
{
	return capture_run(
		ret, &(struct spawn){ .argv = argv, .variables = call->variables.items, .cwd = call->cwd },
		diag);
}

bool driver_files_match(const struct driver_call *call, const char *expression, const char *const *globs)
{
	const struct git *git = call->checkout->project->git;
	AUTO_CAPTURE struct capture capture = { 0 };
	AUTO_ARRAY string_list words = { 0 };
	struct diag ignored;

	string_list_extend(&words, WORDS("git", "grep", git ? "--untracked" : "--no-index", "-qIE", "-e",
					 expression, "--"));
	string_list_extend(&words, globs);

	int result = git ? git_run(git, &(struct git_call){ words.items + 1, .may_fail = true }, &capture,
				   &ignored)
			 : driver_ask(call, words.items, &capture, &ignored);
	return result >= 0 && capture.status == 0;
}

bool driver_is_wired_by_hand(const struct driver_call *call, const char *const *globs)
{
	/* Outside a comment: the program's name at the end of a string, its variable, or a call of it. In
	 * Rust, "#[" starts no comment. */
	static const char starts_perfward[] =
		"^([^#]|#\\[)*([\"'/]perfward[\"']|[\"'$]PERFWARD[\"' ]|"
		"(perfward|PERFWARD)[^[:alnum:]_]+(run|import)([^[:alnum:]]|$))";

	ARRAY_FOREACH(word, &call->argv)
		if (strstr(*word, "perfward run"))
			return true;
	return driver_files_match(call, starts_perfward, globs);
}

int driver_build(const struct driver_call *call, const char *const *argv, const char *folder,
		 const char *what, struct diag *diag)
{
	const struct spawn step = { argv,   call->variables.items, call->changes.items,
				    folder, .out = call->out,      .err = call->err };
	return checkout_build(&step, what, diag);
}

void driver_name_tests(struct driver_call *call)
{
	AUTO_KEYSET struct keyset seen = { 0 };
	AUTO_KEYSET struct keyset repeated = { 0 };
	AUTO_KEYSET struct keyset taken = { 0 };

	ARRAY_FOREACH(test, &call->tests)
		if (!keyset_add(&seen, test->driver_name, NULL))
			keyset_add(&repeated, test->driver_name, NULL);
	ARRAY_FOREACH(test, &call->tests) {
		const char *name = test->driver_name;
		test->has_namesake = keyset_find(&repeated, name, NULL);
		if (test->group && test->has_namesake)
			name = arena_printf(&call->arena, "%s / %s", test->group, name);
		test->name = name;
		for (int number = 2; !keyset_add(&taken, test->name, NULL); number++)
			test->name = arena_printf(&call->arena, "%s #%d", name, number);
	}
}

void driver_take_outcomes(struct driver_call *call, const struct outcomes *logged)
{
	ARRAY_FOREACH(test, &call->tests) {
		enum outcome outcome = outcomes_find(logged, test->driver_name);
		if (outcome != OUTCOME_PASSED || !test->has_namesake)
			outcomes_add(&call->outcomes, test->name, outcome);
	}
}

bool driver_runs(const struct driver_call *call, const char *program)
{
	return text_equal(basename(call->argv.items[0]), program);
}

void driver_remove(struct driver_call *call, size_t index, size_t count)
{
	string_list *argv = &call->argv;
	memmove(argv->items + index, argv->items + index + count,
		(argv->count - index - count + 1) * sizeof(*argv->items));
	argv->count -= count;
}

const char *driver_take_option(struct driver_call *call, const char *const *spellings)
{
	string_list *argv = &call->argv;

	for (size_t i = 1; i < argv->count && !text_equal(argv->items[i], "--"); i++) {
		for (const char *const *spelling = spellings; *spelling; spelling++) {
			const char *rest = text_after_prefix(argv->items[i], *spelling);
			bool is_long = (*spelling)[1] == '-';
			if (!rest || (is_long && *rest && *rest != '=') || (!*rest && !argv->items[i + 1]))
				continue;

			const char *value = *rest ? rest + is_long : argv->items[i + 1];
			driver_remove(call, i, *rest ? 1 : 2);
			return value;
		}
	}
	return NULL;
}

void driver_take_build_dir(struct driver_call *call, const char *const *spellings)
{
	for (const char *folder; (folder = driver_take_option(call, spellings));) {
		const char *path = *folder == '/'
					   ? folder
					   : arena_printf(&call->arena, "%s/%s", call->build_dir, folder);
		AUTO_FREE char *resolved = realpath(path, NULL);
		call->build_dir = resolved ?: path;
		arena_keep(&call->arena, &call->build_dir);
	}
}

void driver_insert(struct driver_call *call, size_t index, const char *const *words)
{
	AUTO_ARRAY string_list rest = { 0 };
	string_list_extend(&rest, call->argv.items + index);
	call->argv.count = index;
	string_list_extend(&call->argv, words);
	if (rest.count)
		string_list_extend(&call->argv, rest.items);
}

void driver_wrap_whole(struct driver_call *call, size_t start, const char *name)
{
	driver_insert(call, start, name ? WORDS("--name", name, "--") : WORDS("--"));
	driver_insert(call, start, call->wrapper.items);
}

int driver_map_source(struct driver_call *call, const char *source, const char **ret, struct diag *diag)
{
	AUTO_FREE char *resolved = source ? realpath(source, NULL) : NULL;
	*ret = checkout_path(call->checkout, resolved);
	if (*ret != resolved)
		return 0;
	return diag_fail(diag, -ENOEXEC, "give the commands that build a fresh checkout with --build",
			 "the build folder was not configured from this repository, but from '%s'",
			 source ?: "");
}

bool driver_has_file(const char *folder, const char *name)
{
	AUTO_FREE char *path = text_printf("%s/%s", folder, name);
	return access(path, F_OK) == 0;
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

enum outcome driver_outcome_by_status(const struct driver_call *call, const struct run *run)
{
	enum {
		STATUS_SKIP = 77
	};
	if (run->status == STATUS_SKIP)
		return OUTCOME_SKIPPED;
	return call->passed ? OUTCOME_PASSED : OUTCOME_UNKNOWN;
}

FILE *driver_open_log(const struct driver_call *call, const char *path)
{
	struct stat status;
	if (stat(path, &status) < 0)
		return NULL;
	return clock_timespec_ns(status.st_mtim) < clock_timespec_ns(call->started) ? NULL
										    : fopen(path, "re");
}

int driver_create(const char *spool, const char *name, FILE **ret, struct diag *diag)
{
	AUTO_FREE char *path = text_printf("%s/%s", spool, name);
	*ret = fopen(path, "ae");
	return *ret ? 0 : diag_errno(diag, NULL, "cannot write '%s' in '%s'", name, spool);
}

int driver_write(const struct driver_call *call, const char *name, const char *text, struct diag *diag)
{
	FILE *out = NULL;

	TRY(driver_create(call->spool, name, &out, diag));
	fputs(text, out);
	return file_close(&out, name, diag);
}

void driver_call_free(struct driver_call *call)
{
	array_free(&call->argv);
	array_free(&call->changes);
	array_free(&call->variables);
	array_free(&call->wrapper);
	array_free(&call->tests);
	outcomes_free(&call->outcomes);
	arena_free(&call->arena);
}
