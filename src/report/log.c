/* log.c: history in a terminal: sparklines, plots, and the list of steps. */
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "display/plot.h"
#include "display/table.h"
#include "report/chronicle.h"
#include "util/term.h"
#include "util/text.h"

enum {
	SPARK_LEAST = 12,
	SPARK_MOST = 60,
	BAR_BYTES = sizeof("▁") - 1,
	NAME_CHARS = 32,
	FIGURES_WIDTH = 46, /* of the columns after a sparkline */
	PLOT_HEIGHT = 12,
	PLOT_MOST_WIDTH = 140,
	MOST_PLOTS = 3,
};

/* A sparkline spans at least this share of its values, so that a steady series looks steady. */
#define LEAST_SPAN 0.02

/* Every table starts with the names. */
enum {
	COLUMN_TEST,
	COLUMN_WAY,
	COLUMN_ENV,
	COLUMN_METRIC,
	N_NAMES
};

/* Hides the way and the env where all series share them, and returns the width of the rest. */
static int name_columns(const struct chronicle *chronicle, struct table_column columns[N_NAMES],
			bool *ret_phases)
{
	static const char *const headings[] = { "Test", "Way", "Env", "Metric" };
	const struct series *first = &chronicle->traces.items->series;
	size_t widths[N_NAMES] = { 0 };
	bool shown[N_NAMES] = { [COLUMN_TEST] = true, [COLUMN_METRIC] = true };

	*ret_phases = false;
	ARRAY_FOREACH(trace, &chronicle->traces)
		*ret_phases |= !text_after_prefix(trace->series.metric, PHASE_RUN "/");
	ARRAY_FOREACH(trace, &chronicle->traces) {
		const struct series *series = &trace->series;
		const char *names[] = { series->test, series->way, series->env,
					*ret_phases ? series->metric : metric_name(series->metric) };
		shown[COLUMN_WAY] |= !text_equal(series->way, first->way);
		shown[COLUMN_ENV] |= !text_equal(series->env, first->env);
		for (int i = 0; i < N_NAMES; i++)
			widths[i] = MAX(widths[i], MAX(strlen(headings[i]), strlen(names[i])));
	}

	int width = 0;
	for (int i = 0; i < N_NAMES; i++) {
		columns[i] =
			(struct table_column){ headings[i], .hidden = !shown[i], .most_chars = NAME_CHARS };
		width += shown[i] ? (int)MIN(widths[i], NAME_CHARS) + 2 : 0;
	}
	return width;
}

static void name_cells(const struct series *series, bool phases, struct table_cell cells[N_NAMES])
{
	cells[COLUMN_TEST].text = series->test;
	cells[COLUMN_WAY].text = series->way;
	cells[COLUMN_ENV].text = series->env;
	cells[COLUMN_METRIC].text = phases ? series->metric : metric_name(series->metric);
}

/* Each bar is the mean of its share of the commits, and a blank where they have no value. */
static char *spark(char *buffer, const struct trace *trace, size_t count, size_t width)
{
	static const char *const bars[] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	double means[SPARK_MOST], least = INFINITY, most = -INFINITY;
	for (size_t bar = 0; bar < width; bar++) {
		double sum = 0, points = 0;
		for (size_t i = bar * count / width; i < (bar + 1) * count / width; i++) {
			sum += isnan(trace->values[i]) ? 0 : trace->values[i];
			points += !isnan(trace->values[i]);
		}
		means[bar] = points > 0 ? sum / points : NAN;
		least = fmin(least, means[bar]);
		most = fmax(most, means[bar]);
	}

	double span = fmax(most - least, LEAST_SPAN * fabs(most));
	size_t highest = LENGTH(bars) - 1;
	char *end = buffer;
	for (size_t bar = 0; bar < width; bar++) {
		double height = fmin(1, span > 0 ? (means[bar] - least) / span : 0);
		end = stpcpy(end, isnan(means[bar]) ? " " : bars[lround(height * (double)highest)]);
	}
	return buffer;
}

static char *noise_text(char buffer[HUMAN_TEXT_MAX], double noise)
{
	human_percent(buffer, noise);
	return buffer + (*buffer == '+');
}

static enum tone step_tone(const struct step *step)
{
	if (step->allowed_by)
		return TONE_PLAIN;
	return step->after > step->before ? TONE_WARNING : TONE_GOOD;
}

/* "2▲ 1▼ 1◆" */
static char *events_text(char buffer[HUMAN_TEXT_MAX], const struct trace *trace)
{
	static const char *const signs[] = { "▲", "▼", "◆" };
	size_t counts[] = { 0, 0, trace->n_marks };
	for (size_t i = 0; i < trace->n_steps; i++)
		counts[trace->steps[i].after < trace->steps[i].before]++;

	int used = 0;
	*buffer = '\0';
	for (size_t i = 0; i < LENGTH(signs); i++)
		if (counts[i] > 0)
			used += snprintf(buffer + used, HUMAN_TEXT_MAX - used, "%s%zu%s", used ? " " : "",
					 counts[i], signs[i]);
	return buffer;
}

static void write_sparklines(FILE *out, const struct chronicle *chronicle)
{
	struct table_column columns[] = {
		[N_NAMES] = { "History" }, { "Latest", true }, { "Overall", true },
		{ "Noise", true },         { "Steps" },
	};
	bool phases;
	int room = term_width(out) - name_columns(chronicle, columns, &phases) - FIGURES_WIDTH;
	size_t width = MAX(SPARK_LEAST, MIN(room, SPARK_MOST));
	width = MIN(width, chronicle->commits.count);

	AUTO_TABLE struct table table = { 0 };
	table_open(&table, out, columns, LENGTH(columns));
	ARRAY_FOREACH(trace, &chronicle->traces) {
		char bars[SPARK_MOST * BAR_BYTES + 1], latest[HUMAN_TEXT_MAX], change[HUMAN_TEXT_MAX];
		char noise[HUMAN_TEXT_MAX], events[HUMAN_TEXT_MAX];
		struct step overall = { .before = trace->values[trace->first],
					.after = trace->values[trace->last] };
		struct table_cell cells[] = {
			[N_NAMES] = { spark(bars, trace, chronicle->commits.count, width) },
			{ human_quantity(latest, overall.after, trace->unit) },
			{ human_percent(change, trace->n_points > 1 ? step_fraction(&overall) : NAN),
			  trace->n_steps > 0 ? step_tone(&overall) : TONE_FAINT },
			{ noise_text(noise, trace->noise), TONE_FAINT },
			{ events_text(events, trace) },
		};
		name_cells(&trace->series, phases, cells);
		table_add(&table, cells);
	}
	table_print(&table);
	fputs("\n▲ step up, ▼ step down, ◆ allowance. Name a test for a plot; --changes lists the steps.\n",
	      out);
}

static void write_commit(FILE *out, const struct chronicle *chronicle, size_t at)
{
	char commit[COMMIT_TEXT_MAX];
	const char *subject = chronicle->commits.items[at].subject;
	fprintf(out, "%s%s", chronicle_short_commit(commit, chronicle, at), *subject ? "  " : "");
	text_write_safe(out, subject);
}

static void write_events(FILE *out, const struct chronicle *chronicle, const struct trace *trace)
{
	char percent[HUMAN_TEXT_MAX], before[HUMAN_TEXT_MAX], after[HUMAN_TEXT_MAX];
	const struct mark *mark = trace->marks;
	for (size_t at = trace->first; at <= trace->last; at++) {
		const struct step *step = trace_step_at(trace, at);
		if (step) {
			fprintf(out, "  %s ", step->after > step->before ? "▲" : "▼");
			write_commit(out, chronicle, at);
			fprintf(out, ": %s, %s to %s%s\n", human_percent(percent, step_fraction(step)),
				human_quantity(before, step->before, trace->unit),
				human_quantity(after, step->after, trace->unit),
				step->allowed_by ? ", allowed" : "");
		}
		for (; mark < trace->marks + trace->n_marks && mark->at == at; mark++) {
			fputs("  ◆ ", out);
			write_commit(out, chronicle, at);
			fputs(": allowance in ", out);
			text_write_safe(out, mark->source);
			fputc('\n', out);
		}
	}
}

static void write_title(FILE *out, const struct trace *trace)
{
	char latest[HUMAN_TEXT_MAX], noise[HUMAN_TEXT_MAX];
	const char *parts[] = { trace->series.test, ": ",     trace->series.metric, ", way ",
				trace->series.way,  ", env ", trace->series.env };
	for (size_t i = 0; i < LENGTH(parts); i++)
		text_write_safe(out, parts[i]);
	fprintf(out, "\nlatest %s, noise %s, %s point%s\n\n",
		human_quantity(latest, trace->values[trace->last], trace->unit),
		isnan(trace->noise) ? "not known yet" : noise_text(noise, trace->noise),
		HUMAN_COUNT(trace->n_points), text_plural(trace->n_points));
}

static void write_plot(FILE *out, const struct chronicle *chronicle, const struct trace *trace)
{
	size_t count = chronicle->commits.count;
	AUTO_FREE struct plot_point *points = memory_alloc(count, sizeof(*points));
	for (size_t i = 0; i < count; i++)
		points[i] = (struct plot_point){ (double)i, trace->values[i] };
	for (size_t i = 0; i < trace->n_marks; i++)
		points[trace->marks[i].at].mark = "◆";
	for (const struct step *step = trace->steps; step < trace->steps + trace->n_steps; step++)
		points[step->at].mark = step->after > step->before ? "▲" : "▼";

	char first[COMMIT_TEXT_MAX], last[COMMIT_TEXT_MAX];
	struct plot plot = {
		.points = points + trace->first,
		.n_points = trace->last - trace->first + 1,
		.first_label = chronicle_short_commit(first, chronicle, trace->first),
		.last_label = chronicle_short_commit(last, chronicle, trace->last),
		.width = MIN(term_width(out), PLOT_MOST_WIDTH),
		.height = PLOT_HEIGHT,
		.colour = term_wants_colour(out),
	};
	write_title(out, trace);
	plot_write(out, &plot);
	write_events(out, chronicle, trace);
	fputc('\n', out);
}

int log_write_text(FILE *out, const struct chronicle *chronicle, struct diag *diag)
{
	(void)diag;
	const struct trace *traces = chronicle->traces.items;
	size_t count = chronicle->traces.count;
	bool one_test = text_equal(traces[0].series.test, traces[count - 1].series.test);

	if (one_test && count <= MOST_PLOTS) {
		ARRAY_FOREACH(trace, &chronicle->traces)
			write_plot(out, chronicle, trace);
	} else {
		/* Of a test's many metrics, the one that is gated by default gets the plot. */
		for (size_t i = 0, plots = 0; one_test && i < count && plots < MOST_PLOTS; i++)
			if (metric_counts_instructions(traces[i].series.metric)) {
				write_plot(out, chronicle, &traces[i]);
				plots++;
			}
		write_sparklines(out, chronicle);
	}
	fprintf(out, "%s series over ", HUMAN_COUNT(count));
	chronicle_write_span(out, chronicle);
	fputs(".\n", out);
	return 0;
}

static void write_steps(FILE *out, const struct table_column *columns, size_t n_columns, bool phases,
			const placed_steps *steps)
{
	AUTO_TABLE struct table table = { 0 };
	table_open(&table, out, columns, n_columns);
	ARRAY_FOREACH(placed, steps) {
		const struct step *step = placed->step;
		char percent[HUMAN_TEXT_MAX], before[HUMAN_TEXT_MAX], after[HUMAN_TEXT_MAX];
		struct table_cell cells[] = {
			[N_NAMES] = { human_percent(percent, step_fraction(step)), step_tone(step) },
			{ human_quantity(before, step->before, placed->trace->unit) },
			{ human_quantity(after, step->after, placed->trace->unit) },
			{ step->allowed_by ? "allowed" : NULL, TONE_FAINT },
		};
		name_cells(&placed->trace->series, phases, cells);
		table_add(&table, cells);
	}
	table_print(&table);
}

int changes_write_text(FILE *out, const struct chronicle *chronicle, struct diag *diag)
{
	(void)diag;
	struct table_column columns[] = {
		[N_NAMES] = { "Change", true }, { "Before", true }, { "After", true }, { "" }
	};
	bool phases, colour = term_wants_colour(out);
	name_columns(chronicle, columns, &phases);
	AUTO_ARRAY placed_steps steps = { 0 };
	chronicle_list_steps(chronicle, &steps);

	for (size_t i = 0; i < steps.count;) {
		placed_steps group = { steps.items + i };
		size_t at = group.items->step->at;
		for (; i < steps.count && steps.items[i].step->at == at; i++)
			group.count++;
		fputs(colour ? tone_sequence(TONE_STRONG) : "", out);
		write_commit(out, chronicle, at);
		fprintf(out, "%s\n", colour ? tone_sequence(TONE_PLAIN) : "");
		write_steps(out, columns, LENGTH(columns), phases, &group);
		fputc('\n', out);
	}
	fprintf(out, "%s step%s in %s series over ", steps.count > 0 ? HUMAN_COUNT(steps.count) : "No",
		text_plural(steps.count), HUMAN_COUNT(chronicle->traces.count));
	chronicle_write_span(out, chronicle);
	fputs(".\n", out);
	return 0;
}
