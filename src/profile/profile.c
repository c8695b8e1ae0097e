#include "profile/profile.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "flame/flame.h"
#include "perfstat/perf_stat.h"
#include "profile/sets.h"
#include "util/file.h"
#include "util/text.h"

#define DEFAULT_DIR "perfward-profile"

enum {
	VALUE_COLUMNS = 20
};

static const char *const extensions[] = { "data", "csv", "report.txt", "stdout", "stderr", "folded", "svg" };

/* One set on its way into files. */
struct harvest {
	struct target *target;
	const struct profile_set *set;
	const struct target_perf *perf;
	const char *data; /* perf's file on the target */
	const char *stem; /* our files' path, without the extension */
	struct profile_result *result;
};

static bool stem_is_free(const char *stem)
{
	for (size_t i = 0; i < LENGTH(extensions); i++) {
		struct stat status;
		AUTO_FREE char *path = text_printf("%s.%s", stem, extensions[i]);
		if (path && lstat(path, &status) == 0)
			return false;
	}
	return true;
}

static void choose_stem(struct harvest *h, const char *dir)
{
	const char *slash = text_ends_with(dir, "/") ? "" : "/";
	h->stem = arena_printf(&h->result->arena, "%s%s%s", dir, slash, h->set->label);
	for (int number = 2; h->stem && !stem_is_free(h->stem); number++)
		h->stem = arena_printf(&h->result->arena, "%s%s%s.%d", dir, slash, h->set->label, number);
}

/* Makes a new file, never one that exists, and has fill() write it. A file that is not whole is removed. */
static int make_file(struct harvest *h, const char *extension,
		     int (*fill)(struct harvest *h, const void *source, FILE *out, struct diag *diag),
		     const void *source, struct diag *diag)
{
	const char *path = arena_printf(&h->result->arena, "%s.%s", h->stem, extension);
	/* Samples can hold pieces of stacks, so perf keeps them private too. */
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
		      text_equal(extension, "data") ? 0600 : 0666);
	if (fd < 0)
		return diag_errno(diag, NULL, "cannot create '%s'", path);

	AUTO_FCLOSE FILE *out = MEMORY_CHECK(fdopen(fd, "w"));
	int result = fill(h, source, out, diag);
	if (result >= 0)
		result = file_close(&out, path, diag);
	if (result >= 0) {
		string_list_add(&h->result->files, path);
		return 0;
	}
	unlink(path);
	return result;
}

static int fill_by_fetching(struct harvest *h, const void *path, FILE *out, struct diag *diag)
{
	return target_fetch(h->target, path, 0, fileno(out), diag);
}

static int fill_from_perf(struct harvest *h, const void *argv, FILE *out, struct diag *diag)
{
	const char *const *words = argv;
	int status;
	TRY(status = target_execute(h->target, words, fileno(out), diag));
	if (status == 0)
		return 0;

	AUTO_FREE char *said = NULL;
	TRY(target_complaint(h->target, &said, diag));
	return diag_fail(diag, -EINVAL, "the data is saved, and perf report -i can read it",
			 "perf %s failed: %s", words[1], target_perf_condense(said));
}

static int fill_with_totals(struct harvest *h, const void *path, FILE *out, struct diag *diag)
{
	AUTO_PERF_FILE struct perf_file file = { 0 };
	(void)h;
	TRY(perf_file_load(path, &file, diag));

	const struct perf_run *run = &file.runs.items[0];
	for (const struct perf_total *total = run->totals; total < run->totals + run->n_totals; total++) {
		char value[NUMBER_TEXT_MAX];
		fprintf(out, "%*s %-3s ", VALUE_COLUMNS, number_format_grouped(value, total->value),
			total->unit ?: "");
		text_write_safe(out, total->event);
		if (total->status != PERF_COUNTED)
			fprintf(out, "  (%s)", perf_status_name(total->status));
		fputc('\n', out);
	}
	return 0;
}

static int fill_with_stacks(struct harvest *h, const void *stacks, FILE *out, struct diag *diag)
{
	(void)h, (void)diag;
	stacks_write_folded(stacks, out);
	return 0;
}

static int fill_with_flames(struct harvest *h, const void *source, FILE *out, struct diag *diag)
{
	(void)diag;
	const struct stacks *stacks = source;
	flame_write(out, &(struct flame){ .title = h->set->label, .unit = stacks->event, .stacks = stacks });
	return 0;
}

/* Symbols are looked up on the target, where the binaries are. */
static int read_stacks(struct harvest *h, struct stacks *stacks, struct diag *diag)
{
	AUTO_FCLOSE FILE *script = tmpfile();
	if (!script)
		return diag_errno(diag, NULL, "cannot create a temporary file");
	TRY(fill_from_perf(h,
			   WORDS(target_perf(h->target), "script", "-i", h->data, "-F", STACKS_PERF_FIELDS),
			   script, diag));
	rewind(script);
	return stacks_read_perf_script(stacks, script, diag);
}

static int harvest_call_graphs(struct harvest *h, struct diag *diag)
{
	AUTO_FREE char *events = NULL;
	TRY(target_capture(h->target, WORDS(target_perf(h->target), "evlist", "-v", "-i", h->data), &events,
			   diag));
	if (!strstr(events, "CALLCHAIN"))
		return 0;

	AUTO_STACKS struct stacks stacks = { 0 };
	TRY(read_stacks(h, &stacks, diag));
	if (stacks.n_samples == 0)
		diag_warn("record for longer, or more often with -F", "set '%s' has no samples",
			  h->set->label);
	if (stacks.n_other_samples > 0)
		diag_warn("give each event a set of its own", "the stacks of '%s' show %s alone",
			  h->set->label, stacks.event);
	TRY(make_file(h, "folded", fill_with_stacks, &stacks, diag));
	return make_file(h, "svg", fill_with_flames, &stacks, diag);
}

static int harvest_record(struct harvest *h, struct diag *diag)
{
	AUTO_ARRAY string_list argv = { 0 };
	string_list_extend(&argv, WORDS(target_perf(h->target), "report", "--stdio", "-i", h->data));
	ARRAY_FOREACH(word, &h->set->report_words)
		string_list_add(&argv, *word);

	TRY(make_file(h, "data", fill_by_fetching, h->data, diag));
	TRY(harvest_call_graphs(h, diag));
	return make_file(h, "report.txt", fill_from_perf, argv.items, diag);
}

static int harvest_stat(struct harvest *h, struct diag *diag)
{
	const string_list *files = &h->result->files;
	TRY(make_file(h, "csv", fill_by_fetching, h->data, diag));
	return make_file(h, "report.txt", fill_with_totals, files->items[files->count - 1], diag);
}

static int harvest_set(struct harvest *h, const char *dir, struct diag *diag)
{
	h->data = target_perf_file(h->target, h->perf, "data");
	choose_stem(h, dir);
	TRY(make_file(h, "stdout", fill_by_fetching, target_perf_file(h->target, h->perf, "stdout"), diag));
	TRY(make_file(h, "stderr", fill_by_fetching, target_perf_file(h->target, h->perf, "stderr"), diag));
	if (h->perf->status != 0)
		return target_perf_blame(h->target, h->perf, diag);
	return h->set->records ? harvest_record(h, diag) : harvest_stat(h, diag);
}

/* A set that fails does not cost the others their data. The first error is the result. */
static int harvest_all(struct target *target, const struct profile_sets *sets,
		       const struct target_perf *perfs, const char *dir, struct profile_result *result,
		       struct diag *diag)
{
	int first_error = 0;
	for (size_t i = 0; i < sets->count && first_error != -ECONNRESET; i++) {
		struct harvest h = {
			.target = target, .set = &sets->items[i], .perf = &perfs[i], .result = result
		};
		struct diag own;
		int error = harvest_set(&h, dir, &own);
		if (error >= 0)
			continue;
		diag_prefix(&own, "set '%s'", h.set->label);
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
	return harvest_all(target, &sets, perfs, dir, result, diag);
}

void profile_result_free(struct profile_result *result)
{
	array_free(&result->files);
	arena_free(&result->arena);
}
