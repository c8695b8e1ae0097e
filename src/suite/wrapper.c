#include "suite/wrapper.h"

#include <string.h>
#include <sys/file.h>

#include "format/run_note.h"
#include "store/store.h"
#include "util/file.h"
#include "util/json.h"
#include "util/text.h"

#define PLAN_FILE "plan.json"
#define RESTORE_FILE "environment"
#define HELD_FILE "held"
#define TROUBLE_FILE "trouble"

/* Writes "NAME=OLD" or "NAME" for each change, each ending in a NUL. */
static int write_old_values(const char *scratch, const string_list *changes, struct diag *diag)
{
	AUTO_FCLOSE FILE *out = NULL;
	TRY(driver_create(scratch, RESTORE_FILE, &out, diag));

	ARRAY_FOREACH(change, changes) {
		AUTO_FREE char *name = text_copy_n(*change, strcspn(*change, "="));
		const char *old = getenv(name);
		if (strchr(*change, '='))
			fprintf(out, "%s%s%s%c", name, old ? "=" : "", old ?: "", '\0');
	}
	return file_close(&out, RESTORE_FILE, diag);
}

int wrappers_instruct(const struct driver *driver, const struct driving *driving,
		      const struct selection *selection, const char *way, const string_list *changes,
		      struct diag *diag)
{
	AUTO_JSON json_t *tests = json_array();
	AUTO_JSON json_t *only = selection->only ? json_array() : json_null();
	int failed = 0;
	ARRAY_FOREACH(glob, &selection->tests)
		failed |= json_array_append_new(tests, json_of_text(*glob));
	for (size_t i = 0; selection->only && i < selection->only->keys.count; i++)
		failed |= json_array_append_new(only, json_of_text(selection->only->keys.items[i].bytes));
	if (failed)
		memory_exhausted();

	AUTO_FCLOSE FILE *out = NULL;
	TRY(driver_create(driving->scratch, PLAN_FILE, &out, diag));
	json_t *plan = json_pack("{s:s, s:o, s:O, s:O, s:I, s:I}", "driver", driver->name, "way",
				 json_of_text(way), "tests", tests, "only", only, "shard",
				 (json_int_t)selection->shard, "shards", (json_int_t)selection->n_shards);
	json_write(out, plan, JSON_COMPACT);
	TRY(file_close(&out, PLAN_FILE, diag));
	return write_old_values(driving->scratch, changes, diag);
}

static int restore_environment(const char *scratch, struct diag *diag)
{
	AUTO_FREE char *values = NULL;
	TRY(driver_read(scratch, RESTORE_FILE, &values, diag));

	for (char *entry = values, *next; *entry; entry = next) {
		next = entry + strlen(entry) + 1;
		const char *name = strsep(&entry, "=");
		if ((entry ? setenv(name, entry, true) : unsetenv(name)) < 0)
			memory_exhausted();
	}
	return 0;
}

static int is_selected(const json_t *plan, const char *name, struct arena *arena)
{
	AUTO_ARRAY string_list tests = { 0 };
	AUTO_KEYSET struct keyset only = { 0 };
	size_t i;
	const json_t *item;

	json_array_foreach(json_object_get(plan, "tests"), i, item)
		words_add(&tests, arena, "%s", json_string_value(item));
	json_array_foreach(json_object_get(plan, "only"), i, item)
		keyset_add(&only, json_string_value(item), NULL);
	struct selection selection = {
		.tests = tests,
		.shard = json_integer_value(json_object_get(plan, "shard")),
		.n_shards = json_integer_value(json_object_get(plan, "shards")),
		.only = json_is_array(json_object_get(plan, "only")) ? &only : NULL,
	};
	return selection_takes(&selection, name, json_text_at(plan, "way"), NULL);
}

int wrapper_identify(const char *scratch, const char *name, const char *const *command,
		     struct wrapped_test *ret, struct diag *diag)
{
	AUTO_JSON json_t *plan = NULL;
	string_list_extend(&ret->command, command);
	TRY(driver_read_json(scratch, PLAN_FILE, &plan, diag));
	const struct driver *driver = driver_named(json_text_at(plan, "driver"));
	if (!driver)
		return diag_fail(diag, -EINVAL, NULL, "'%s' is not a folder of gate's", scratch);
	TRY(restore_environment(scratch, diag));

	if (driver->finds_programs_here && *command[0] != '/') {
		AUTO_FREE char *cwd = getcwd(NULL, 0);
		AUTO_FREE char *here = cwd ? text_printf("%s/%s", cwd, command[0]) : NULL;
		AUTO_FREE char *found = NULL;
		const char *program = here && spawn_find(here, &found) == 0 ? found : command[0];
		arena_keep(&ret->arena, &program);
		ret->command.items[0] = program;
	}

	if (!name && driver->identify)
		TRY(driver->identify(scratch, command, &ret->arena, &name, diag));
	int selected = name ? is_selected(plan, name, &ret->arena) : false;
	TRY(selected);
	ret->name = selected ? name : NULL;
	ret->left_out = name && !selected && driver->independent;
	return 0;
}

void wrapped_test_free(struct wrapped_test *test)
{
	array_free(&test->command);
	arena_free(&test->arena);
}

int wrapper_hold(const char *scratch, const struct run *run, struct diag *diag)
{
	/* As a line of a note, which costs a test far less than a transaction. */
	AUTO_FCLOSE FILE *out = NULL;
	TRY(driver_create(scratch, HELD_FILE, &out, diag));
	if (flock(fileno(out), LOCK_EX) < 0)
		return diag_errno(diag, NULL, "cannot lock '%s' in '%s'", HELD_FILE, scratch);
	run_note_write(out, run);
	return file_close(&out, HELD_FILE, diag);
}

void wrapper_report(const char *scratch, const char *name, const struct diag *trouble)
{
	struct diag ignored;
	AUTO_FCLOSE FILE *out = NULL;
	if (driver_create(scratch, TROUBLE_FILE, &out, &ignored) >= 0)
		fprintf(out, "%s: %s%c%s%c", name, trouble->cause, '\0', trouble->hint, '\0');
	else
		diag_print(trouble);
}

struct release {
	const struct driver *driver;
	const struct driving *driving;
	const struct revision *revision;
	struct store *store;
	size_t n_unreadable;
};

static int release_run(void *context, const struct run *held, struct diag *diag)
{
	const struct release *release = context;
	enum outcome outcome = outcomes_find(&release->driving->outcomes, held->test);
	if (outcome == OUTCOME_UNKNOWN && release->driver->outcome)
		outcome = release->driver->outcome(release->driving, held);
	if (outcome == OUTCOME_SKIPPED)
		return 0;

	struct run run = *held;
	run.revision = *release->revision;
	if (outcome != OUTCOME_UNKNOWN)
		run.failed = outcome == OUTCOME_FAILED;
	return store_add(release->store, &run, STORE_AS_NEWEST, diag);
}

static void count_unreadable(void *context, size_t line, const char *cause)
{
	(void)line, (void)cause;
	((struct release *)context)->n_unreadable++;
}

static int release_runs(struct release *release, const char *store_path, struct diag *diag)
{
	AUTO_FREE char *held = NULL;
	int result = driver_read(release->driving->scratch, HELD_FILE, &held, diag);
	if (result < 0)
		return result == -ENOENT ? 0 : result;

	AUTO_STORE struct store *store = NULL;
	TRY(store_open(store_path, STORE_WRITE, &store, diag));
	release->store = store;
	struct run_note_reader reader = { release->revision->commit,
					  { release_run, release },
					  count_unreadable };
	TRY(store_begin(store, diag));
	TRY(run_note_read((struct note_text){ held, strlen(held) }, &reader, diag));
	TRY(store_commit(store, diag));
	if (release->n_unreadable > 0)
		return diag_fail(diag, -EIO, "see that TMPDIR has room",
				 "%zu measurement%s came back cut off", release->n_unreadable,
				 text_plural(release->n_unreadable));
	return 0;
}

int wrappers_collect(const struct driver *driver, struct driving *driving, const struct revision *revision,
		     const char *store_path, struct diag *diag)
{
	if (driver->finish)
		TRY(driver->finish(driving, diag));
	TRY(release_runs(&(struct release){ driver, driving, revision }, store_path, diag));

	AUTO_FREE char *trouble = NULL;
	if (driver_read(driving->scratch, TROUBLE_FILE, &trouble, diag) < 0 || !*trouble)
		return 0;
	return diag_fail(diag, -EIO, trouble + strlen(trouble) + 1, "cannot measure %s", trouble);
}
