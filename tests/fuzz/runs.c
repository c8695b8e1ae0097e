/* runs.c: the formats that import reads. Whatever one of them gives must survive an export. */
#include "runs.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "format/exporter.h"
#include "format/ghc_notes.h"
#include "format/importer.h"
#include "input/lines.h"
#include "util/cleanup.h"

/* As a store does. */
static int check_names(const struct run *run, struct diag *diag)
{
	TRY(name_check("commit", run->revision.commit, diag));
	TRY(name_check("env", run->env, diag));
	TRY(name_check("test", run->test, diag));
	TRY(name_check("way", run->way, diag));
	for (size_t i = 0; i < run->n_readings; i++)
		TRY(name_check("metric", run->readings[i].metric, diag));
	return 0;
}

static void describe_reading(FILE *out, const struct run *run, const struct reading *reading, quantity value)
{
	const char *const texts[] = {
		run->revision.commit,
		run->revision.tree,
		run->revision.changes,
		run->env,
		run->test,
		run->way,
		run->command,
		run->counter,
		run->machine.cpu,
		run->machine.kernel,
		run->machine.conditions,
		reading->metric,
		reading->unit,
		reading->why,
	};
	for (size_t i = 0; i < LENGTH(texts); i++)
		fprintf(out, "<%s>", texts[i] ?: "");
	char number[NUMBER_TEXT_MAX];
	fprintf(out, " %" PRIx64 " %" PRId64 " %d %d %d %d %d %s\n", run->id, run->time_ms, run->status,
		run->failed, run->attempt, reading->state, reading->user_only,
		isnan(value) ? "-" : number_format(number, value + 0));
}

int run_describe(void *out, const struct run *run, struct diag *diag)
{
	TRY(check_names(run, diag));
	for (size_t i = 0; i < run->n_readings; i++) {
		const struct reading *reading = &run->readings[i];
		bool counted = reading->state == READING_COUNTED || reading->state == READING_SCALED;
		if (counted != (reading->n_samples > 0))
			return diag_fail(diag, -EINVAL, NULL, "the samples do not fit the state");
		if (!counted)
			describe_reading(out, run, reading, NAN);
		for (size_t j = 0; j < reading->n_samples; j++) {
			REQUIRE(isfinite((double)reading->samples[j]));
			describe_reading(out, run, reading, reading->samples[j]);
		}
	}
	return 0;
}

void require_same(struct draft *before, struct draft *after)
{
	draft_end(before);
	draft_end(after);
	if (strcmp(before->text, after->text) != 0)
		target_fail("written:   %s\nread back: %s", before->text, after->text);
}

static int read_as(const char *format, const char *bytes, size_t size, struct run_sink sink,
		   struct diag *diag)
{
	AUTO_FCLOSE FILE *in = open_bytes(bytes, size);
	AUTO(source_group_free) struct source_group group = { 0 };
	struct source source = { .in = in,
				 .group = &group,
				 .name = INPUT_NAME,
				 .path = INPUT_NAME,
				 .revision.commit = DEFAULT_LABEL,
				 .sink = sink };
	return target_located(source_read(&source, format, diag), diag);
}

static int export(const struct exporter *format, FILE *out, const struct run *run, struct diag *diag)
{
	struct export_stream stream = { .out = out };
	if (format->begin)
		format->begin(&stream);
	TRY(format->write(&stream, run, diag));
	if (format->end)
		format->end(&stream);
	return 0;
}

static void require_round_trip(const struct exporter *format, const struct run *run)
{
	AUTO_DRAFT struct draft file = { 0 }, before = { 0 }, after = { 0 };
	struct diag diag;

	REQUIRE(run_describe(draft_begin(&before), run, &diag) == 0);
	REQUIRE(export(format, draft_begin(&file), run, &diag) == 0);
	draft_end(&file);
	struct run_sink sink = { run_describe, draft_begin(&after) };
	if (read_as(format->name, file.text, file.size, sink, &diag) < 0)
		target_fail("an export is refused: %s\n%s", diag.cause, file.text);
	require_same(&before, &after);
}

static int take_piece(void *context, const struct run *piece, struct diag *diag)
{
	const struct trial *trial = context;
	TRY(run_describe(trial->found, piece, diag));

	struct run stored = *piece;
	stored.id = piece->id ?: 1;
	const struct exporter *const formats[] = { &exporter_csv, &exporter_json };
	for (size_t i = 0; i < LENGTH(formats); i++) {
		if (trial->round_trips)
			require_round_trip(formats[i], &stored);
		else
			TRY(export(formats[i], trial->found, &stored, diag));
	}
	return 0;
}

int try_rows(const struct trial *trial, struct diag *diag)
{
	const char *format = *trial->bytes == '[' || *trial->bytes == '{' ? "json" : "csv";
	return read_as(format, trial->bytes, trial->size, (struct run_sink){ take_piece, (void *)trial },
		       diag);
}

/* With no format named, so that recognising one is tried too. */
int try_tools(const struct trial *trial, struct diag *diag)
{
	return read_as(NULL, trial->bytes, trial->size, (struct run_sink){ take_piece, (void *)trial }, diag);
}

static int take_note(void *context, const struct run *piece, struct diag *diag)
{
	const struct trial *trial = context;
	REQUIRE(piece->n_readings == 1 && piece->readings->n_samples == 1);
	return run_describe(trial->found, piece, diag);
}

int try_ghc_notes(const struct trial *trial, struct diag *diag)
{
	struct run_sink sink = { take_note, (void *)trial };
	int strict = read_as("notes", trial->bytes, trial->size, sink, diag);

	/* As pull reads them: it skips a line where import would refuse the file, and only there. But nobody
	 * comments out a line of a git note, so there a '#' is part of a name. */
	bool is_ambiguous = strict < 0 && strstr(diag->cause, "commented out");
	AUTO_FCLOSE FILE *in = open_bytes(trial->bytes, trial->size);
	struct ghc_notes_input input = {
		.in = in, .name = INPUT_NAME, .revision.commit = DEFAULT_LABEL, .from_git = true
	};
	int skipped = ghc_notes_read(&input, &sink, diag);
	REQUIRE(skipped >= 0 && (is_ambiguous || (skipped > 0) == (strict < 0)));
	return strict;
}
