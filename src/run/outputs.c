/* outputs.c: what a run leaves outside the store when the plan asks for it: a summary on standard error, the
 * samples in the form of GHC's ghc_perf.py, and perf's own file. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "format/ghc_perf.h"
#include "model/series.h"
#include "run/job.h"
#include "stats/basic.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/hash.h"
#include "util/text.h"

/* With a hash, a suffix and that of a temporary file, this stays within a file system's 255 bytes. */
enum {
	STEM_MAX_BYTES = 180,
	STEM_SIZE = STEM_MAX_BYTES + 32
};

static void summarise_reading(const struct reading *reading, FILE *out)
{
	char text[NUMBER_TEXT_MAX];
	quantity mean = stats_mean(reading->samples, reading->n_samples);
	quantity error = stats_standard_error(reading->samples, reading->n_samples);

	fprintf(out, "%20s ", reading->n_samples ? number_format_grouped(text, mean) : "unmeasured");
	fprintf(out, "%-6s", reading->n_samples && reading->unit ? reading->unit : "");
	if (reading->n_samples)
		fprintf(out, " +- %6.2Lf%%  ", mean != 0 ? 100 * error / fabsl(mean) : 0);
	else
		fprintf(out, "%13s", "");
	text_write_safe(out, metric_name(reading->metric));
	fputc('\n', out);
}

static void summarise(const struct run *run, FILE *out)
{
	text_write_safe(out, run->test);
	fputs(": mean and standard error\n", out);
	for (size_t i = 0; i < run->n_readings; i++)
		if (run->readings[i].state != READING_UNAVAILABLE)
			summarise_reading(&run->readings[i], out);
}

/* One file name for each test name: '/', '%' and control characters become %XX, and a long name ends in its
 * hash. */
static void make_stem(const char *test, char stem[STEM_SIZE])
{
	size_t length = 0;
	const char *next = test;

	for (; *next && length < STEM_MAX_BYTES; next++) {
		unsigned char byte = *next;
		if (byte == '/' || byte == '%' || byte < ' ')
			length += snprintf(stem + length, STEM_SIZE - length, "%%%02X", byte);
		else
			stem[length++] = *next;
	}
	stem[length] = '\0';
	if (*next)
		snprintf(stem + length, STEM_SIZE - length, "-%016" PRIx64, hash_text(HASH_START, test));
}

static int keep_csv(const struct plan *plan, const char *test, const string_list *files, struct diag *diag)
{
	AUTO_OUTPUT struct output output = { 0 };
	char stem[STEM_SIZE];

	if (files->count == 0) {
		diag_warn("--keep-csv needs the perf counter", "perf wrote no file to keep");
		return 0;
	}
	make_stem(test, stem);
	AUTO_FREE char *path =
		text_printf("%s/%s%s.perf.csv", plan->keep_csv, stem, plan->compile ? ".comp" : "");

	TRY(file_make_dirs(plan->keep_csv, diag));
	TRY(output_open(&output, path, diag));
	ARRAY_FOREACH(file, files)
		fputs(*file, output.stream);
	return output_commit(&output, diag);
}

void job_write_outputs(struct job *job)
{
	const struct plan *plan = job->plan;
	struct diag diag;

	if (plan->keep_csv)
		job_defer(job, keep_csv(plan, plan->name, &job->perf_files, &diag), &diag);
	if (job->run.failed)
		return;
	if (plan->output || plan->append) {
		const char *path =
			plan->output
				?: arena_printf(&job->arena, "%s.perf.json", basename(job->argv.items[0]));
		job_defer(job, ghc_perf_save(path, plan->append, &job->run, 1, &diag), &diag);
	}
	if (plan->summary)
		summarise(&job->run, stderr);
}
