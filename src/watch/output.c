/* output.c: writes the ratios of a watch as plots with a table, as CSV or as JSON. It also redraws the plots
 * on a terminal while perf is still running. */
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

static const char *const marks[N_POINT_STATES] = { [POINT_ZERO] = "0", [POINT_UNCOUNTED] = "?" };

/* Four digits, as ratios range from millionths to thousands. */
static const char *format_ratio(char buffer[NUMBER_TEXT_MAX], quantity value)
{
	if (isnan(value) || value >= 1000)
		return number_format_grouped(buffer, roundl(value));
	snprintf(buffer, NUMBER_TEXT_MAX, "%.4Lg", value);
	return buffer;
}

static void write_plot(const struct watched_ratio *watched, FILE *out, struct plot plot)
{
	AUTO_ARRAY ARRAY(struct plot_point) points = { 0 };
	ARRAY_FOREACH(point, &watched->points)
		ARRAY_PUSH(&points,
			   ((struct plot_point){ point->time_s, point->value, marks[point->state] }));
	if (points.count == 0)
		return;

	/* Cut to the width, or a title that wraps would shift every later drawing. */
	char title[TITLE_MAX_BYTES], shown[TITLE_MAX_BYTES], number[NUMBER_TEXT_MAX];
	const struct ratio *ratio = &watched->ratio;
	snprintf(title, sizeof(title), "%s%s%s%s; latest %s", ratio->name, ratio->meaning ? ": " : "",
		 ratio->meaning ?: "", watched->narrowed ? ", in user space only" : "",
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
	plot.levels = &watched->summary[SUMMARY_GEOMEAN];
	plot.n_levels = 1;
	plot_write(out, &plot);
	fputc('\n', out);
}

void watch_draw(const struct watch *watch, FILE *terminal)
{
	if (!watch) {
		fputs(ERASE_BELOW, terminal);
		return;
	}

	struct winsize size = { 0 };
	ioctl(fileno(terminal), TIOCGWINSZ, &size);
	int lines = (size.ws_row ?: DEFAULT_TERMINAL_LINES) - 1;

	/* As many plots as fit: the cursor cannot go back over what has scrolled away. */
	int count =
		(int)fmin(watch->ratios.count, floor((double)lines / (PLOT_LEAST_HEIGHT + PLOT_FRAME_LINES)));
	int height = count ? (int)fmin(PLOT_HEIGHT, floor((double)lines / count) - PLOT_FRAME_LINES) : 0;
	const struct plot plot = { .width = term_width(terminal),
				   .height = height,
				   .colour = term_wants_colour(terminal) };

	/* In one write, so that it does not flicker. */
	AUTO_TEXT_BUFFER struct text_buffer frame = { 0 };
	FILE *out = text_buffer_open(&frame);
	fputs(ERASE_BELOW, out);
	for (int i = 0; i < count; i++)
		write_plot(&watch->ratios.items[i], out, plot);
	if (count && watch->ratios.items[0].points.count)
		fprintf(out, "\033[%dA", count * (height + PLOT_FRAME_LINES));
	fputs(text_buffer_flush(&frame), terminal);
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
	ARRAY_FOREACH(watched, &watch->ratios) {
		const size_t *n_points = watched->n_points;
		char numbers[N_SUMMARIES][NUMBER_TEXT_MAX];
		struct table_cell cells[N_COLUMNS] = {
			{ watched->ratio.name },
			[USED] = { HUMAN_COUNT(n_points[POINT_COUNTED] + n_points[POINT_SCALED]) },
			[SCALED] = { HUMAN_COUNT(n_points[POINT_SCALED]) },
			[ZERO] = { HUMAN_COUNT(n_points[POINT_ZERO]) },
			[UNCOUNTED] = { HUMAN_COUNT(n_points[POINT_UNCOUNTED]) },
		};
		for (int i = 0; i < N_SUMMARIES; i++)
			cells[FIRST_SUMMARY + i].text = format_ratio(numbers[i], watched->summary[i]);
		table_add(&table, cells);
		write_plot(watched, out, plot);
		has_gaps |= n_points[POINT_ZERO] || n_points[POINT_UNCOUNTED];
	}
	table_print(&table);
	if (has_gaps)
		fputs("\nZero (0) and uncounted (?) intervals are marked on the axis, and not averaged in.\n",
		      out);
}

static void write_csv_row(FILE *out, const char *name, const char *kind, const struct ratio_point *point)
{
	const quantity numbers[] = { point->time_s, point->value, point->numerator, point->denominator };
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

static void write_csv(const struct watch *watch, FILE *out)
{
	fputs("ratio,kind,time,value,numerator,denominator\n", out);
	ARRAY_FOREACH(watched, &watch->ratios) {
		ARRAY_FOREACH(point, &watched->points)
			write_csv_row(out, watched->ratio.name, point_state_names[point->state], point);
		for (int i = 0; i < N_SUMMARIES; i++)
			write_csv_row(out, watched->ratio.name, summary_names[i],
				      &(struct ratio_point){ .time_s = NAN,
							     .numerator = NAN,
							     .denominator = NAN,
							     .value = watched->summary[i] });
	}
}

static json_t *json_of_point(const struct ratio_point *point)
{
	return json_pack("{s:f, s:s, s:o, s:o, s:o}", "time", point->time_s, "status",
			 point_state_names[point->state], "value", json_of_quantity(point->value),
			 "numerator", json_of_quantity(point->numerator), "denominator",
			 json_of_quantity(point->denominator));
}

static json_t *json_of_ratio(const struct watched_ratio *watched)
{
	const struct ratio *ratio = &watched->ratio;
	json_t *points = json_array();
	json_t *json =
		json_pack("{s:o, s:o, s:o, s:o, s:b}", "name", json_of_text(ratio->name), "numerator",
			  json_of_text(ratio->numerator), "denominator", json_of_text(ratio->denominator),
			  "scale", json_of_quantity(ratio->scale), "user_only", watched->narrowed);

	for (int i = 0; i < N_SUMMARIES; i++)
		json_with(json, summary_names[i], json_of_quantity(watched->summary[i]));
	for (int i = 0; i < N_POINT_STATES; i++)
		json_with(json, point_state_names[i], json_of_quantity(watched->n_points[i]));
	ARRAY_FOREACH(point, &watched->points)
		json_appended(points, json_of_point(point));
	return json_with(json, "intervals", points);
}

static void write_json(const struct watch *watch, FILE *out)
{
	json_t *ratios = json_array();
	ARRAY_FOREACH(watched, &watch->ratios)
		json_appended(ratios, json_of_ratio(watched));
	json_write(out, json_pack("{s:o}", "ratios", ratios), JSON_INDENT(2));
	fputc('\n', out);
}

void watch_write(const struct watch *watch, const char *format, FILE *out)
{
	if (text_equal(format, "csv"))
		write_csv(watch, out);
	else if (text_equal(format, "json"))
		write_json(watch, out);
	else
		write_text(watch, out);
}
