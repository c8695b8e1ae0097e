/* log.c: shows a history in a terminal. Many series get a sparkline each, a single test gets plots, and
 * --changes lists the steps by commit. */
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "display/plot.h"
#include "display/table.h"
#include "history/views.h"
#include "model/unit.h"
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
	MOST_SPANNED = 10, /* commits that are listed under a step */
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
static int name_columns(const struct history *history, struct table_column columns[N_NAMES], bool *ret_phases)
{
	static const char *const headings[] = { "Test", "Way", "Env", "Metric" };
	const struct series *first = &history->series.items->name;
	size_t widths[N_NAMES] = { 0 };
	bool shown[N_NAMES] = { [COLUMN_TEST] = true, [COLUMN_METRIC] = true };

	*ret_phases = false;
	ARRAY_FOREACH(series, &history->series)
		*ret_phases |= !text_after_prefix(series->name.metric, PHASE_RUN "/");
	ARRAY_FOREACH(series, &history->series) {
		const struct series *name = &series->name;
		const char *names[] = { name->test, name->way, name->env,
					*ret_phases ? name->metric : metric_name(name->metric) };
		shown[COLUMN_WAY] |= !text_equal(name->way, first->way);
		shown[COLUMN_ENV] |= !text_equal(name->env, first->env);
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

static void name_cells(const struct series *name, bool phases, struct table_cell cells[N_NAMES])
{
	cells[COLUMN_TEST].text = name->test;
	cells[COLUMN_WAY].text = name->way;
	cells[COLUMN_ENV].text = name->env;
	cells[COLUMN_METRIC].text = phases ? name->metric : metric_name(name->metric);
}

/* Each bar is the mean of its share of the commits, and a blank where they have no value. */
static char *spark(char *buffer, const struct history_series *series, size_t count, size_t width)
{
	static const char *const bars[] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	double means[SPARK_MOST], least = INFINITY, most = -INFINITY;
	for (size_t bar = 0; bar < width; bar++) {
		double sum = 0, points = 0;
		for (size_t i = bar * count / width; i < (bar + 1) * count / width; i++) {
			sum += isnan(series->values[i]) ? 0 : series->values[i];
			points += !isnan(series->values[i]);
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

static enum tone step_tone(const struct history_series *series, const struct history_step *step)
{
	if (step->allowed_by || step->environment)
		return TONE_PLAIN;
	bool is_worse = unit_higher_is_better(series->name.metric, series->unit) ? step->after < step->before
										 : step->after > step->before;
	return is_worse ? TONE_WARNING : TONE_GOOD;
}

enum sign {
	SIGN_UP,
	SIGN_DOWN,
	SIGN_ENVIRONMENT,
	SIGN_ALLOWANCE
};
static const char *const signs[] = { "▲", "▼", "○", "◆" };

static enum sign sign_of(const struct history_step *step)
{
	if (step->environment)
		return SIGN_ENVIRONMENT;
	return step->after > step->before ? SIGN_UP : SIGN_DOWN;
}

/* "2▲ 1▼ 1◆" */
static char *events_text(char buffer[HUMAN_TEXT_MAX], const struct history_series *series)
{
	size_t counts[] = { [SIGN_ALLOWANCE] = series->n_allowances };
	for (size_t i = 0; i < series->n_steps; i++)
		counts[sign_of(&series->steps[i])]++;

	int used = 0;
	*buffer = '\0';
	for (size_t i = 0; i < LENGTH(signs); i++)
		if (counts[i] > 0)
			used += snprintf(buffer + used, HUMAN_TEXT_MAX - used, "%s%zu%s", used ? " " : "",
					 counts[i], signs[i]);
	return buffer;
}

static void write_sparklines(FILE *out, const struct history *history)
{
	struct table_column columns[] = {
		[N_NAMES] = { "History" }, { "Latest", true }, { "Overall", true },
		{ "Noise", true },         { "Steps" },
	};
	bool phases;
	int room = term_width(out) - name_columns(history, columns, &phases) - FIGURES_WIDTH;
	size_t width = MAX(SPARK_LEAST, MIN(room, SPARK_MOST));
	width = MIN(width, history->commits.count);

	AUTO_TABLE struct table table = { 0 };
	table_open(&table, out, columns, LENGTH(columns));
	ARRAY_FOREACH(series, &history->series) {
		char bars[SPARK_MOST * BAR_BYTES + 1], latest[HUMAN_TEXT_MAX], change[HUMAN_TEXT_MAX];
		char noise[HUMAN_TEXT_MAX], events[HUMAN_TEXT_MAX];
		struct history_step overall = { .before = series->values[series->first],
						.after = series->values[series->last] };
		struct table_cell cells[] = {
			[N_NAMES] = { spark(bars, series, history->commits.count, width) },
			{ human_quantity(latest, overall.after, series->unit) },
			{ human_percent(change, series->n_points > 1 ? step_fraction(&overall) : NAN),
			  series->n_steps > 0 ? step_tone(series, &overall) : TONE_FAINT },
			{ noise_text(noise, series->noise), TONE_FAINT },
			{ events_text(events, series) },
		};
		name_cells(&series->name, phases, cells);
		table_add(&table, cells);
	}
	table_print(&table);
	fputs("\n▲ step up, ▼ step down, ○ step of the environment, ◆ allowance.\nName a test for a plot; --changes lists the steps.\n",
	      out);
}

static void write_commit(FILE *out, const struct measured_commit *commit)
{
	char name[COMMIT_TEXT_MAX];
	fprintf(out, "%s%s", history_short_commit(name, commit), *commit->subject ? "  " : "");
	text_write_safe(out, commit->subject);
}

/* Names the commit that made a step or, where that is not known, the range that holds it. */
static void write_step_origin(FILE *out, const struct history *history, const struct history_step *step)
{
	char since[COMMIT_TEXT_MAX], last[COMMIT_TEXT_MAX];
	const struct measured_commit *commit = &history->commits.items[step->at];
	if (step->span == 1)
		write_commit(out, commit);
	else
		fprintf(out, "%s..%s  somewhere in %s commits",
			history_short_commit(since, history_step_start(history, step)),
			history_short_commit(last, commit), HUMAN_COUNT(step->span));
}

/* Lists the commits of such a range. */
static void write_spanned(FILE *out, const struct history *history, const struct history_step *step)
{
	if (step->span == 1)
		return;
	const struct measured_commit *first = history_step_start(history, step) + 1;
	for (size_t i = 0; i < MIN(step->span, MOST_SPANNED); i++) {
		fputs("    ", out);
		write_commit(out, &first[i]);
		fputc('\n', out);
	}
	if (step->span > MOST_SPANNED)
		fprintf(out, "    and %s more\n", HUMAN_COUNT(step->span - MOST_SPANNED));
}

static void write_environment(FILE *out, const char *indent, const struct history_step *step)
{
	if (!step->environment)
		return;
	fprintf(out, "%sThe environment changed here: ", indent);
	text_write_safe(out, step->environment);
	fputc('\n', out);
}

static void write_step(FILE *out, const struct history *history, const struct history_series *series,
		       const struct history_step *step)
{
	char percent[HUMAN_TEXT_MAX], before[HUMAN_TEXT_MAX], after[HUMAN_TEXT_MAX];
	fprintf(out, "  %s ", signs[sign_of(step)]);
	write_step_origin(out, history, step);
	fprintf(out, ": %s, %s to %s%s\n", human_percent(percent, step_fraction(step)),
		human_quantity(before, step->before, series->unit),
		human_quantity(after, step->after, series->unit), step->allowed_by ? ", allowed" : "");
	write_spanned(out, history, step);
	if (!isnan(step->own_change))
		fprintf(out, "    Only %s came here, and the rest at the commits around.\n",
			human_percent(percent, step->own_change));
	write_environment(out, "    ", step);
	if (step->other_company)
		fputs("    Other cases came or went here, which can move the cost of a first use.\n", out);
}

static void write_events(FILE *out, const struct history *history, const struct history_series *series)
{
	const struct history_allowance *allowance = series->allowances;
	for (size_t at = series->first; at <= series->last; at++) {
		const struct history_step *step = history_step_at(series, at);
		if (step)
			write_step(out, history, series, step);
		for (; allowance < series->allowances + series->n_allowances && allowance->at == at;
		     allowance++) {
			fputs("  ◆ ", out);
			write_commit(out, &history->line.items[allowance->place]);
			fputs(": allowance in ", out);
			text_write_safe(out, allowance->source);
			fputc('\n', out);
		}
	}
}

static void write_title(FILE *out, const struct history_series *series)
{
	char latest[HUMAN_TEXT_MAX], noise[HUMAN_TEXT_MAX];
	const char *parts[] = { series->name.test, ": ",     series->name.metric, ", way ",
				series->name.way,  ", env ", series->name.env };
	for (size_t i = 0; i < LENGTH(parts); i++)
		text_write_safe(out, parts[i]);
	fprintf(out, "\nlatest %s, noise %s, %s point%s\n\n",
		human_quantity(latest, series->values[series->last], series->unit),
		isnan(series->noise) ? "not known yet" : noise_text(noise, series->noise),
		HUMAN_COUNT(series->n_points), text_plural(series->n_points));
}

static void write_plot(FILE *out, const struct history *history, const struct history_series *series)
{
	const struct measured_commit *commits = history->commits.items;
	size_t count = history->commits.count;
	AUTO_FREE struct plot_point *points = memory_alloc(count, sizeof(*points));
	for (size_t i = 0; i < count; i++)
		points[i] = (struct plot_point){ (double)history_place(history, i), series->values[i] };
	for (size_t i = 0; i < series->n_allowances; i++)
		points[series->allowances[i].at].mark = signs[SIGN_ALLOWANCE];
	for (const struct history_step *step = series->steps; step < series->steps + series->n_steps; step++)
		points[step->at].mark = signs[sign_of(step)];

	char first[COMMIT_TEXT_MAX], last[COMMIT_TEXT_MAX];
	struct plot plot = {
		.points = points + series->first,
		.n_points = series->last - series->first + 1,
		.first_label = history_short_commit(first, &commits[series->first]),
		.last_label = history_short_commit(last, &commits[series->last]),
		.width = MIN(term_width(out), PLOT_MOST_WIDTH),
		.height = PLOT_HEIGHT,
		.colour = term_wants_colour(out),
	};
	write_title(out, series);
	plot_write(out, &plot);
	write_events(out, history, series);
	fputc('\n', out);
}

void log_write_text(FILE *out, const struct history *history)
{
	const struct history_series *all = history->series.items;
	size_t count = history->series.count;
	bool one_test = text_equal(all[0].name.test, all[count - 1].name.test);

	if (one_test && count <= MOST_PLOTS) {
		ARRAY_FOREACH(series, &history->series)
			write_plot(out, history, series);
	} else {
		/* Of a test's many metrics, the one that is gated by default gets the plot. */
		for (size_t i = 0, plots = 0; one_test && i < count && plots < MOST_PLOTS; i++)
			if (metric_counts_instructions(all[i].name.metric)) {
				write_plot(out, history, &all[i]);
				plots++;
			}
		write_sparklines(out, history);
	}
	fprintf(out, "%s series over ", HUMAN_COUNT(count));
	history_write_span(out, history);
	fputs(".\n", out);
}

/* What the last column says of a step. */
static const char *remark_on(const struct history_step *step, struct arena *arena)
{
	char percent[HUMAN_TEXT_MAX];
	const char *remark = step->environment     ? "environment"
			     : step->allowed_by    ? arena_printf(arena, "allowed by %s", step->allowed_by)
			     : step->other_company ? "other company"
						   : NULL;
	if (isnan(step->own_change))
		return remark;
	return arena_printf(arena, "%s%sonly %s here", remark ?: "", remark ? ", " : "",
			    human_percent(percent, step->own_change));
}

static void write_steps(FILE *out, const struct table_column *columns, size_t n_columns, bool phases,
			const placed_steps *steps)
{
	AUTO_TABLE struct table table = { 0 };
	AUTO_ARENA struct arena arena = { 0 };
	table_open(&table, out, columns, n_columns);
	ARRAY_FOREACH(placed, steps) {
		const struct history_step *step = placed->step;
		char percent[HUMAN_TEXT_MAX], before[HUMAN_TEXT_MAX], after[HUMAN_TEXT_MAX];
		struct table_cell cells[] = {
			[N_NAMES] = { human_percent(percent, step_fraction(step)),
				      step_tone(placed->series, step) },
			{ human_quantity(before, step->before, placed->series->unit) },
			{ human_quantity(after, step->after, placed->series->unit) },
			{ remark_on(step, &arena), TONE_FAINT },
		};
		name_cells(&placed->series->name, phases, cells);
		table_add(&table, cells);
	}
	table_print(&table);

	AUTO_KEYSET struct keyset told = { 0 };
	ARRAY_FOREACH(placed, steps)
		if (placed->step->environment && keyset_add(&told, placed->step->environment, NULL))
			write_environment(out, "", placed->step);
}

void changes_write_text(FILE *out, const struct history *history)
{
	struct table_column columns[] = {
		[N_NAMES] = { "Change", true }, { "Before", true }, { "After", true }, { "" }
	};
	bool phases, colour = term_wants_colour(out);
	name_columns(history, columns, &phases);
	AUTO_ARRAY placed_steps steps = { 0 };
	history_list_steps(history, &steps);

	for (size_t i = 0; i < steps.count;) {
		placed_steps group = { steps.items + i };
		const struct history_step *first = group.items->step;
		for (; i < steps.count && steps.items[i].step->at == first->at &&
		       steps.items[i].step->span == first->span;
		     i++)
			group.count++;
		fputs(colour ? tone_sequence(TONE_STRONG) : "", out);
		write_step_origin(out, history, first);
		fprintf(out, "%s\n", colour ? tone_sequence(TONE_PLAIN) : "");
		write_spanned(out, history, first);
		write_steps(out, columns, LENGTH(columns), phases, &group);
		fputc('\n', out);
	}
	fprintf(out, "%s step%s in %s series over ", steps.count > 0 ? HUMAN_COUNT(steps.count) : "No",
		text_plural(steps.count), HUMAN_COUNT(history->series.count));
	history_write_span(out, history);
	fputs(".\n", out);
}
