/* spool.c: the files of a spool. Runs are lines in the format of a git note, which costs a test far less than
 * a transaction of the store. A claim is a symbolic link, since that is made and filled in one step. */
#include "suite/spool.h"

#include <inttypes.h>
#include <sys/file.h>

#include "driver/driver.h"
#include "format/run_note.h"
#include "util/file.h"
#include "util/hash.h"
#include "util/stage.h"
#include "util/text.h"

#define PLAN_FILE "plan"
#define RUNS_FILE "runs"
#define LEFT_OUT_FILE "left-out"
#define ENDED_FILE "ended"
#define CHOSEN_FILE "chosen"
#define ERRORS_FILE "errors"
#define WARNINGS_FILE "warnings"

int spool_write_plan(const char *spool, const struct plan *plan, struct diag *diag)
{
	AUTO_OUTPUT struct output output = { 0 };
	AUTO_FREE char *path = text_printf("%s/" PLAN_FILE, spool);
	AUTO_FREE char *text = plan_to_text(plan, PLAN_ANY);

	TRY(output_open(&output, path, diag));
	fputs(text, output.stream);
	return output_commit(&output, diag);
}

int spool_read_plan(const char *spool, struct arena *arena, struct plan *ret, struct diag *diag)
{
	AUTO_FREE char *text = NULL;
	TRY(driver_read(spool, PLAN_FILE, &text, diag));
	return plan_from_text(ret, text, arena, diag);
}

int spool_add_run(void *spool, const struct run *run, struct diag *diag)
{
	AUTO_FCLOSE FILE *out = NULL;
	TRY(driver_create(spool, RUNS_FILE, &out, diag));
	if (flock(fileno(out), LOCK_EX) < 0)
		return diag_errno(diag, NULL, "cannot lock '" RUNS_FILE "' in '%s'", (const char *)spool);
	run_note_write(out, run);
	return file_close(&out, RUNS_FILE, diag);
}

/* Reads a file and removes it. *ret stays NULL if no wrapper has written one. */
static int take_file(const char *spool, const char *name, char **ret, struct diag *diag)
{
	AUTO_FREE char *path = text_printf("%s/%s", spool, name);
	if (access(path, F_OK) < 0)
		return 0;
	TRY(driver_read(spool, name, ret, diag));
	unlink(path);
	return 0;
}

struct run_reader {
	const struct run_sink *sink;
	size_t n_unreadable;
};

static int pass_run_on(void *context, const struct run *run, struct diag *diag)
{
	const struct run_sink *sink = ((struct run_reader *)context)->sink;
	return sink->take(sink->context, run, diag);
}

static void count_unreadable(void *context, size_t line, const char *cause)
{
	(void)line, (void)cause;
	((struct run_reader *)context)->n_unreadable++;
}

int spool_take_runs(const char *spool, const struct run_sink *sink, struct diag *diag)
{
	AUTO_FREE char *lines = NULL;
	struct run_reader reader = { sink };

	TRY(take_file(spool, RUNS_FILE, &lines, diag));
	TRY(run_note_read(
		(struct note_text){ lines, lines ? strlen(lines) : 0 },
		&(struct run_note_reader){ DEFAULT_LABEL, { pass_run_on, &reader }, count_unreadable },
		diag));
	if (reader.n_unreadable > 0) {
		diag_set(diag, "see that TMPDIR has room", "%zu measurement%s came back cut off",
			 reader.n_unreadable, text_plural(reader.n_unreadable));
		spool_add_error(spool, "every test", diag);
	}
	return 0;
}

static void leave_mark(const char *spool, const char *name)
{
	AUTO_FCLOSE FILE *out = NULL;
	driver_create(spool, name, &out, &(struct diag){ 0 });
}

void spool_note_ended(const char *spool)
{
	AUTO_FCLOSE FILE *out = NULL;
	if (driver_create(spool, ENDED_FILE, &out, &(struct diag){ 0 }) >= 0)
		fputc('.', out);
}

void spool_show_progress(const char *spool, size_t n_tests)
{
	AUTO_FREE char *path = text_printf("%s/" ENDED_FILE, spool);
	stage_step_by_file("running the tests", path, n_tests);
}

void spool_note_chosen(const char *spool)
{
	leave_mark(spool, CHOSEN_FILE);
}

bool spool_has_chosen(const char *spool)
{
	return driver_has_file(spool, CHOSEN_FILE);
}

void spool_note_left_out(const char *spool)
{
	leave_mark(spool, LEFT_OUT_FILE);
}

bool spool_has_left_out(const char *spool)
{
	return driver_has_file(spool, LEFT_OUT_FILE);
}

/* Each entry is a cause and a hint, and each of those ends in a NUL. */
static void add_trouble(const char *spool, const char *name, const struct diag *trouble)
{
	struct diag ignored;
	AUTO_FCLOSE FILE *out = NULL;
	if (driver_create(spool, name, &out, &ignored) >= 0)
		fprintf(out, "%s%c%s%c", trouble->cause, '\0', trouble->hint, '\0');
	if (!out || file_close(&out, name, &ignored) < 0)
		diag_print(trouble);
}

void spool_add_error(const char *spool, const char *test, const struct diag *error)
{
	struct diag located = *error;
	diag_prefix(&located, "cannot measure %s", test);
	add_trouble(spool, ERRORS_FILE, &located);
}

void spool_add_warning(const char *spool, const struct diag *warning)
{
	add_trouble(spool, WARNINGS_FILE, warning);
}

int spool_take_troubles(const char *spool, struct diag *diag)
{
	AUTO_FREE char *warnings = NULL;
	AUTO_FREE char *errors = NULL;

	TRY(take_file(spool, WARNINGS_FILE, &warnings, diag));
	if (warnings && *warnings)
		diag_warn(warnings + strlen(warnings) + 1, "%s", warnings);
	TRY(take_file(spool, ERRORS_FILE, &errors, diag));
	if (errors && !*errors)
		return diag_fail(diag, -ENOEXEC, "see that TMPDIR has room", "a test could not be measured");
	return errors ? diag_fail(diag, -ENOEXEC, errors + strlen(errors) + 1, "%s", errors) : 0;
}

int spool_claim_name(const char *spool, const struct plan *plan, uint64_t identity)
{
	uint64_t hash = hash_text(hash_text(HASH_START, plan->env), plan->way);
	hash = hash_text(hash_text(hash, plan_phase(plan)), plan->name);
	AUTO_FREE char *ours = text_printf("%016" PRIx64, identity);

	for (int number = 1;; number++) {
		AUTO_FREE char *claim = text_printf("%s/name-%" PRIx64 "-%d", spool, hash, number);
		char theirs[2 * sizeof(identity) + 1] = "";
		if (symlink(ours, claim) == 0 || readlink(claim, theirs, sizeof(theirs) - 1) < 0 ||
		    text_equal(ours, theirs))
			return number;
	}
}
