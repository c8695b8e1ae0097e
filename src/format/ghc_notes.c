/* ghc_notes.c: one parser serves both the files that `import` reads and the git notes that `pull` reads. The
 * importer and the exporter that `--format notes` names are at the end. */
#include "format/ghc_notes.h"

#include <string.h>

#include "format/exporter.h"
#include "format/importer.h"
#include "input/fields.h"
#include "input/lines.h"
#include "util/text.h"

enum {
	ENV,
	TEST,
	WAY,
	METRIC,
	VALUE,
	N_FIELDS
};

struct ghc_line {
	char *fields[N_FIELDS];
	quantity value;
};

/* Returns 1, or 0 for a blank line or a comment. */
static int parse_line(char *line, bool from_git, struct numeral_style *style, struct ghc_line *ret,
		      struct diag *diag)
{
	static const char *const names[] = { "env", "test", "way", "metric", "value" };

	if (!line[strspn(line, " \t")] || (*line == '#' && !strchr(line, '\t')))
		return 0;
	size_t count = 0;
	for (; line && count < N_FIELDS; count++)
		ret->fields[count] = text_trim(strsep(&line, "\t"));
	if (count < N_FIELDS || (line && *text_trim(line)))
		return diag_fail(diag, -EINVAL,
				 "a line is env, test, way, metric and value, with tabs between",
				 "the line has %s than 5 fields", line ? "more" : "fewer");

	if (!from_git)
		TRY(refuse_commented_out(ret->fields[ENV], diag));

	/* Some of GHC's CI jobs quoted their env, and a spreadsheet quotes every field. */
	bool all_quoted = *ret->fields[VALUE] == '"';
	for (size_t i = 0; i < N_FIELDS; i++) {
		if (all_quoted || i == ENV)
			ret->fields[i] = field_unquote(ret->fields[i]);
		TRY(name_check(names[i], ret->fields[i], diag));
	}
	TRY(numeral_parse(ret->fields[VALUE], style, &ret->value, diag));
	return 1;
}

static int give_line(const struct ghc_line *line, const struct revision *revision,
		     const struct run_sink *sink, struct diag *diag)
{
	struct reading reading = { .metric = line->fields[METRIC], .samples = &line->value, .n_samples = 1 };
	struct run run = {
		.revision = *revision,
		.env = line->fields[ENV],
		.test = line->fields[TEST],
		.way = line->fields[WAY],
		.readings = &reading,
		.n_readings = 1,
	};
	return sink->take(sink->context, &run, diag);
}

int ghc_notes_read(const struct ghc_notes_input *input, const struct run_sink *sink, struct diag *diag)
{
	AUTO_LINES struct lines lines = { .in = input->in, .name = input->name };
	struct numeral_style style = input->style;
	int skipped = 0;
	int result;

	while ((result = lines_next(&lines, diag)) != 0) {
		struct ghc_line line;
		if (result > 0)
			result = at_line(lines.name, lines.number,
					 parse_line(lines.text, input->from_git, &style, &line, diag), diag);
		if (result == -EINVAL && input->from_git) {
			diag_warn(NULL, "%s; the line is skipped", diag->cause);
			skipped++;
			continue;
		}
		TRY(result);
		if (result > 0)
			TRY(at_line(lines.name, lines.number, give_line(&line, &input->revision, sink, diag),
				    diag));
	}
	return skipped;
}

static int check_field(const char *text, struct diag *diag)
{
	if (strpbrk(text, "\t\r\n"))
		return diag_fail(diag, -EINVAL, "export it as CSV or JSON",
				 "a note line cannot hold the tab or line break in '%.100s'", text);
	return 0;
}

int ghc_notes_write(FILE *out, const struct run *run, struct diag *diag)
{
	if (run->failed)
		return 0;
	TRY(check_field(run->env, diag));
	TRY(check_field(run->test, diag));
	TRY(check_field(run->way, diag));
	for (size_t i = 0; i < run->n_readings; i++)
		TRY(check_field(run->readings[i].metric, diag));

	for (size_t i = 0; i < run->n_readings; i++) {
		const struct reading *reading = &run->readings[i];
		char value[NUMBER_TEXT_MAX];
		for (size_t j = 0; j < reading->n_samples; j++)
			fprintf(out, "%s\t%s\t%s\t%s\t%s\n", run->env, run->test, run->way, reading->metric,
				number_format(value, reading->samples[j]));
	}
	return 0;
}

static bool recognise(const char *head)
{
	size_t tabs = 0;
	for (; *head && tabs < N_FIELDS - 1; head++)
		tabs = *head == '\n' ? 0 : tabs + (*head == '\t');
	return tabs == N_FIELDS - 1;
}

static int read_source(const struct source *source, struct diag *diag)
{
	struct ghc_notes_input input = {
		.in = source->in,
		.name = source->name,
		.revision = source->revision,
		.style = numeral_style_named(source->options.decimal),
	};
	return ghc_notes_read(&input, &source->sink, diag);
}

const struct importer importer_ghc_notes = { recognise, read_source };

static int write_run(struct export_stream *stream, const struct run *run, struct diag *diag)
{
	return ghc_notes_write(stream->out, run, diag);
}

const struct exporter exporter_ghc_notes = {
	.name = "notes",
	.extension = ".notes",
	.one_commit = true,
	.write = write_run,
};
