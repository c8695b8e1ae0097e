/* output.c: a watch as plots and a table, as CSV and as JSON. */
#include <csv.h>
#include <math.h>
#include <string.h>
#include <sys/ioctl.h>

#include "display/plot.h"
#include "display/table.h"
#include "util/json.h"
#include "util/term.h"
#include "util/text.h"
#include "watch/watch.h"

#define ERASE_BELOW "\r\033[J"

enum {
	PLOT_HEIGHT = 11,
	PLOT_LEAST_HEIGHT = 2,
	PLOT_FRAME_LINES = PLOT_EXTRA_LINES + 2, /* a title, and a blank line */
	DEFAULT_TERMINAL_LINES = 24,
	TITLE_MAX_BYTES = 512,
};

static const char *const marks[N_SAMPLE_STATES] = { [SAMPLE_ZERO] = "0", [SAMPLE_UNCOUNTED] = "?" };

/* Four digits, as ratios range from millionths to thousands. */
static const char *format_ratio(char buffer[NUMBER_TEXT_MAX], quantity value)
{
	if (isnan(value) || value >= 1000)
		return number_format_grouped(buffer, roundl(value));
	snprintf(buffer, NUMBER_TEXT_MAX, "%.4Lg", value);
	return buffer;
}

static void write_plot(const struct ratio_series *series, FILE *out, struct plot plot)
{
	AUTO_ARRAY ARRAY(struct plot_point) points = { 0 };
	ARRAY_FOREACH(sample, &series->samples)
		ARRAY_PUSH(&points,
			   ((struct plot_point){ sample->time_s, sample->value, marks[sample->state] }));
	if (points.count == 0)
		return;

	/* Cut to the width, or a title that wraps would shift every later drawing. */
	char title[TITLE_MAX_BYTES], shown[TITLE_MAX_BYTES], number[NUMBER_TEXT_MAX];
	const struct ratio *ratio = &series->ratio;
	snprintf(title, sizeof(title), "%s%s%s%s; latest %s", ratio->name, ratio->meaning ? ": " : "",
		 ratio->meaning ?: "", series->narrowed ? ", in user space only" : "",
		 format_ratio(number, points.items[points.count - 1].y));
	fprintf(out, "%s%s%s\n", plot.colour ? tone_sequence(TONE_STRONG) : "",
		text_escape(shown, (size_t)fmin(sizeof(shown), plot.width), title),
		plot.colour ? tone_sequence(TONE_PLAIN) : "");

	char first[NUMBER_TEXT_MAX], last[NUMBER_TEXT_MAX];
	snprintf(first, sizeof(first), "%.2f s", points.items[0].x);
	snprintf(last, sizeof(last), "%.2f s", points.items[points.count - 1].x);
	plot.first_label = first;
	plot.last_label = last;
	plot.points = points.items;
	plot.n_points = points.count;
	plot.levels = &series->summary[SUMMARY_GEOMEAN];
	plot.n_levels = 1;
	plot_write(out, &plot);
	fputc('\n', out);
}

int watch_draw(const struct watch *watch, FILE *terminal, struct diag *diag)
{
	(void)diag;
	if (!watch) {
		fputs(ERASE_BELOW, terminal);
		return 0;
	}

	struct winsize size = { 0 };
	ioctl(fileno(terminal), TIOCGWINSZ, &size);
	int lines = (size.ws_row ?: DEFAULT_TERMINAL_LINES) - 1;

	/* As many plots as fit: the cursor cannot go back over what has scrolled away. */
	int count = (int)fmin(watch->n_series, floor((double)lines / (PLOT_LEAST_HEIGHT + PLOT_FRAME_LINES)));
	int height = count ? (int)fmin(PLOT_HEIGHT, floor((double)lines / count) - PLOT_FRAME_LINES) : 0;
	const struct plot plot = { .width = term_width(terminal),
				   .height = height,
				   .colour = term_wants_colour(terminal) };

	/* In one write, so that it does not flicker. */
	AUTO_TEXT_BUFFER struct text_buffer frame = { 0 };
	FILE *out = text_buffer_open(&frame);
	fputs(ERASE_BELOW, out);
	for (int i = 0; i < count; i++)
		write_plot(&watch->series[i], out, plot);
	if (count && watch->series[0].samples.count)
		fprintf(out, "\033[%dA", count * (height + PLOT_FRAME_LINES));
	fputs(text_buffer_flush(&frame), terminal);
	return 0;
}

static void write_text(const struct watch *watch, FILE *out)
{
	enum {
		FIRST_SUMMARY = 1,
		USED = FIRST_SUMMARY + N_SUMMARIES,
		SCALED,
		ZERO,
		UNCOUNTED,
		N_COLUMNS
	};
	static const struct table_column columns[N_COLUMNS] = {
		{ "ratio" },        { "geomean", true }, { "p50", true },
		{ "p90", true },    { "p99", true },     { "used", true },
		{ "scaled", true }, { "zero", true },    { "uncounted", true },
	};
	const struct plot plot = { .width = term_width(out),
				   .height = PLOT_HEIGHT,
				   .colour = term_wants_colour(out) };
	AUTO_TABLE struct table table = { 0 };
	bool has_gaps = false;

	table_open(&table, out, columns, N_COLUMNS);
	for (const struct ratio_series *series = watch->series; series < watch->series + watch->n_series;
	     series++) {
		const size_t *tally = series->tally;
		char numbers[N_SUMMARIES][NUMBER_TEXT_MAX];
		struct table_cell cells[N_COLUMNS] = {
			{ series->ratio.name },
			[USED] = { HUMAN_COUNT(tally[SAMPLE_COUNTED] + tally[SAMPLE_SCALED]) },
			[SCALED] = { HUMAN_COUNT(tally[SAMPLE_SCALED]) },
			[ZERO] = { HUMAN_COUNT(tally[SAMPLE_ZERO]) },
			[UNCOUNTED] = { HUMAN_COUNT(tally[SAMPLE_UNCOUNTED]) },
		};
		for (int i = 0; i < N_SUMMARIES; i++)
			cells[FIRST_SUMMARY + i].text = format_ratio(numbers[i], series->summary[i]);
		table_add(&table, cells);
		write_plot(series, out, plot);
		has_gaps |= tally[SAMPLE_ZERO] || tally[SAMPLE_UNCOUNTED];
	}
	table_print(&table);
	if (has_gaps)
		fputs("\nZero (0) and uncounted (?) intervals are marked on the axis, and not averaged in.\n",
		      out);
}

static void write_csv_row(FILE *out, const char *name, const char *kind, const struct ratio_sample *sample)
{
	const quantity numbers[] = { sample->time_s, sample->value, sample->numerator, sample->denominator };
	char text[NUMBER_TEXT_MAX];

	/* A name starts with a letter or digit, so no spreadsheet takes it for a formula. */
	if (strpbrk(name, ",;\""))
		csv_fwrite(out, name, strlen(name));
	else
		fputs(name, out);
	fprintf(out, ",%s", kind);
	for (size_t i = 0; i < LENGTH(numbers); i++)
		fprintf(out, ",%s", isnan(numbers[i]) ? "" : number_format(text, numbers[i]));
	fputc('\n', out);
}

static int write_csv(const struct watch *watch, FILE *out, struct diag *diag)
{
	(void)diag;
	fputs("ratio,kind,time,value,numerator,denominator\n", out);
	for (const struct ratio_series *series = watch->series; series < watch->series + watch->n_series;
	     series++) {
		ARRAY_FOREACH(sample, &series->samples)
			write_csv_row(out, series->ratio.name, sample_state_names[sample->state], sample);
		for (int i = 0; i < N_SUMMARIES; i++)
			write_csv_row(out, series->ratio.name, summary_names[i],
				      &(struct ratio_sample){ .time_s = NAN,
							      .numerator = NAN,
							      .denominator = NAN,
							      .value = series->summary[i] });
	}
	return 0;
}

static json_t *json_of_sample(const struct ratio_sample *sample)
{
	return json_pack("{s:f, s:s, s:o, s:o, s:o}", "time", sample->time_s, "status",
			 sample_state_names[sample->state], "value", json_of_quantity(sample->value),
			 "numerator", json_of_quantity(sample->numerator), "denominator",
			 json_of_quantity(sample->denominator));
}

static json_t *json_of_series(const struct ratio_series *series)
{
	const struct ratio *ratio = &series->ratio;
	AUTO_JSON json_t *samples = json_array();
	AUTO_JSON json_t *json =
		json_pack("{s:o, s:o, s:o, s:o, s:b}", "name", json_of_text(ratio->name), "numerator",
			  json_of_text(ratio->numerator), "denominator", json_of_text(ratio->denominator),
			  "scale", json_of_quantity(ratio->scale), "user_only", series->narrowed);
	int failed = 0;

	for (int i = 0; i < N_SUMMARIES; i++)
		failed |= json_object_set_new(json, summary_names[i], json_of_quantity(series->summary[i]));
	for (int i = 0; i < N_SAMPLE_STATES; i++)
		failed |=
			json_object_set_new(json, sample_state_names[i], json_of_quantity(series->tally[i]));
	ARRAY_FOREACH(sample, &series->samples)
		failed |= json_array_append_new(samples, json_of_sample(sample));
	failed |= json_object_set(json, "intervals", samples);
	return failed ? NULL : TAKE(json);
}

static int write_json(const struct watch *watch, FILE *out, struct diag *diag)
{
	(void)diag;
	AUTO_JSON json_t *ratios = json_array();
	for (size_t i = 0; i < watch->n_series; i++)
		if (json_array_append_new(ratios, json_of_series(&watch->series[i])) < 0)
			memory_exhausted();
	json_write(out, json_pack("{s:O}", "ratios", ratios), JSON_INDENT(2));
	fputc('\n', out);
	return 0;
}

int watch_write(const struct watch *watch, const char *format, FILE *out, struct diag *diag)
{
	static const struct {
		const char *name;
		int (*write)(const struct watch *watch, FILE *out, struct diag *diag);
	} formats[] = { { "csv", write_csv }, { "json", write_json } };

	for (size_t i = 0; i < LENGTH(formats); i++)
		if (text_equal(format, formats[i].name))
			return formats[i].write(watch, out, diag);
	write_text(watch, out);
	return 0;
}
