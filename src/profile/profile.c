/* profile.c: runs the perfs of all sets at once, and then brings their data back one set after the other.
 * Reports and stacks are made on the target, and no file of the user's is ever overwritten. */
#include "profile/profile.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "flame/flame.h"
#include "perfstat/perf_stat.h"
#include "util/file.h"
#include "util/text.h"

#define DEFAULT_DIR "perfward-profile"

enum {
	VALUE_COLUMNS = 20
};

static const char *const extensions[] = { "data", "csv", "report.txt", "stdout", "stderr", "folded", "svg" };

/* Saves what the perf of one set has collected, one file after the other. */
struct set_saver {
	struct target *target;
	const struct profile_set *set;
	const struct target_perf *perf;
	const char *data; /* perf's file on the target */
	const char *stem; /* our files' path, without the extension */
	const char *path; /* of the latest file */
	FILE *out;        /* that file, while it is open */
	struct profile_result *result;
};

static bool stem_is_free(const char *stem)
{
	for (size_t i = 0; i < LENGTH(extensions); i++) {
		struct stat status;
		AUTO_FREE char *path = text_printf("%s.%s", stem, extensions[i]);
		if (lstat(path, &status) == 0)
			return false;
	}
	return true;
}

static void choose_stem(struct set_saver *s, const char *dir)
{
	const char *slash = text_ends_with(dir, "/") ? "" : "/";
	s->stem = arena_printf(&s->result->arena, "%s%s%s", dir, slash, s->set->label);
	for (int number = 2; !stem_is_free(s->stem); number++)
		s->stem = arena_printf(&s->result->arena, "%s%s%s.%d", dir, slash, s->set->label, number);
}

/* Opens a new file as s->out, and never one that exists. */
static int begin_file(struct set_saver *s, const char *extension, struct diag *diag)
{
	s->path = arena_printf(&s->result->arena, "%s.%s", s->stem, extension);
	/* Samples can hold pieces of stacks, so perf keeps them private too. */
	int fd = open(s->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
		      text_equal(extension, "data") ? 0600 : 0666);
	if (fd < 0)
		return diag_errno(diag, NULL, "cannot create '%s'", s->path);
	s->out = MEMORY_CHECK(fdopen(fd, "w"));
	return 0;
}

/* Closes the file and lists it. If result, that of filling it, is an error, the file is removed instead. */
static int end_file(struct set_saver *s, int result, struct diag *diag)
{
	AUTO_FCLOSE FILE *out = TAKE(s->out);
	if (result >= 0)
		result = file_close(&out, s->path, diag);
	if (result >= 0)
		string_list_add(&s->result->files, s->path);
	else
		unlink(s->path);
	return result;
}

static int fetch_file(struct set_saver *s, const char *source, const char *extension, struct diag *diag)
{
	TRY(begin_file(s, extension, diag));
	return end_file(s, target_fetch(s->target, source, 0, fileno(s->out), diag), diag);
}

static int run_perf(struct set_saver *s, const char *const *argv, FILE *out, struct diag *diag)
{
	int status;
	TRY(status = target_execute(s->target, argv, fileno(out), diag));
	if (status == 0)
		return 0;

	AUTO_FREE char *said = NULL;
	TRY(target_capture(s->target, WORDS("complaint"), &said, diag));
	return diag_fail(diag, -EINVAL, "the data is saved, and perf report -i can read it",
			 "perf %s failed: %s", argv[1], target_perf_condense(said));
}

/* Symbols are looked up on the target, where the binaries are. */
static int read_stacks(struct set_saver *s, struct stacks *stacks, struct diag *diag)
{
	AUTO_FCLOSE FILE *script = tmpfile();
	if (!script)
		return diag_errno(diag, NULL, "cannot create a temporary file");
	TRY(run_perf(s, WORDS(target_perf(s->target), "script", "-i", s->data, "-F", STACKS_PERF_FIELDS),
		     script, diag));
	rewind(script);
	return stacks_read_perf_script(stacks, script, diag);
}

static int save_call_graphs(struct set_saver *s, struct diag *diag)
{
	AUTO_FREE char *events = NULL;
	TRY(target_capture(s->target, WORDS(target_perf(s->target), "evlist", "-v", "-i", s->data), &events,
			   diag));
	if (!strstr(events, "CALLCHAIN"))
		return 0;

	AUTO_STACKS struct stacks stacks = { 0 };
	TRY(read_stacks(s, &stacks, diag));
	if (stacks.n_samples == 0)
		diag_warn("record for longer, or more often with -F", "set '%s' has no samples",
			  s->set->label);
	if (stacks.n_other_samples > 0)
		diag_warn("give each event a set of its own", "the stacks of '%s' show %s alone",
			  s->set->label, stacks.event);
	TRY(begin_file(s, "folded", diag));
	stacks_write_folded(&stacks, s->out);
	TRY(end_file(s, 0, diag));

	TRY(begin_file(s, "svg", diag));
	flame_write(s->out,
		    &(struct flame){ .title = s->set->label, .unit = stacks.event, .stacks = &stacks });
	return end_file(s, 0, diag);
}

static int save_record(struct set_saver *s, struct diag *diag)
{
	AUTO_ARRAY string_list argv = { 0 };
	string_list_extend(&argv, WORDS(target_perf(s->target), "report", "--stdio", "-i", s->data));
	ARRAY_FOREACH(word, &s->set->report_words)
		string_list_add(&argv, *word);

	TRY(fetch_file(s, s->data, "data", diag));
	TRY(save_call_graphs(s, diag));
	TRY(begin_file(s, "report.txt", diag));
	return end_file(s, run_perf(s, argv.items, s->out, diag), diag);
}

static int save_stat(struct set_saver *s, struct diag *diag)
{
	AUTO_PERF_FILE struct perf_file file = { 0 };
	TRY(fetch_file(s, s->data, "csv", diag));
	TRY(perf_file_load(s->path, &file, diag));

	TRY(begin_file(s, "report.txt", diag));
	const struct perf_run *run = &file.runs.items[0];
	for (const struct perf_total *total = run->totals; total < run->totals + run->n_totals; total++) {
		char value[NUMBER_TEXT_MAX];
		fprintf(s->out, "%*s %-3s ", VALUE_COLUMNS, number_format_grouped(value, total->value),
			total->unit ?: "");
		text_write_safe(s->out, total->event);
		if (total->status != PERF_COUNTED)
			fprintf(s->out, "  (%s)", perf_status_name(total->status));
		fputc('\n', s->out);
	}
	return end_file(s, 0, diag);
}

static int save_set(struct set_saver *s, const char *dir, struct diag *diag)
{
	s->data = target_perf_file(s->target, s->perf, "data");
	choose_stem(s, dir);
	TRY(fetch_file(s, target_perf_file(s->target, s->perf, "stdout"), "stdout", diag));
	TRY(fetch_file(s, target_perf_file(s->target, s->perf, "stderr"), "stderr", diag));
	if (s->perf->status != 0)
		return target_perf_blame(s->target, s->perf, diag);
	return s->set->records ? save_record(s, diag) : save_stat(s, diag);
}

/* A set that fails does not cost the others their data. The first error is the result. */
static int save_sets(struct target *target, const struct profile_sets *sets, const struct target_perf *perfs,
		     const char *dir, struct profile_result *result, struct diag *diag)
{
	int first_error = 0;
	for (size_t i = 0; i < sets->count && first_error != -ECONNRESET; i++) {
		struct set_saver saver = {
			.target = target, .set = &sets->items[i], .perf = &perfs[i], .result = result
		};
		struct diag own;
		int error = save_set(&saver, dir, &own);
		if (error >= 0)
			continue;
		diag_prefix(&own, "set '%s'", saver.set->label);
		if (first_error)
			diag_print(&own);
		else
			*diag = own;
		first_error = first_error ?: error;
	}
	return first_error;
}

int profile_collect(const struct profile_options *options, struct profile_result *result, struct diag *diag)
{
	AUTO(profile_sets_free) struct profile_sets sets = { 0 };
	TRY(target_scope_check(&options->scope, diag));
	TRY(profile_sets_parse(options, &sets, diag));

	AUTO_TARGET struct target *target = NULL;
	TRY(target_open(&options->target, &target, diag));
	/* Before measuring, so that an hour's data never has nowhere to go. */
	const char *dir = options->dir ?: DEFAULT_DIR;
	TRY(file_make_dirs(dir, diag));
	if (access(dir, W_OK | X_OK) < 0)
		return diag_errno(diag, "choose another with --output", "cannot write in '%s'", dir);

	struct target_perf perfs[PROFILE_MAX_SETS];
	for (size_t i = 0; i < sets.count; i++) {
		const struct profile_set *set = &sets.items[i];
		perfs[i] = (struct target_perf){ .name = set->label,
						 .verb = set->verb,
						 .words = set->words.items };
	}
	struct target_job job = { .scope = options->scope, .perfs = perfs, .n_perfs = sets.count };
	TRY(target_measure(target, &job, &result->outcome, diag));
	return save_sets(target, &sets, perfs, dir, result, diag);
}

void profile_result_free(struct profile_result *result)
{
	array_free(&result->files);
	arena_free(&result->arena);
}
