/* columns.c: columns that would say the same in every row are hidden, and a metric's phase is left out where
 * all are of the run. */
#include "report/columns.h"

#include <string.h>

#include "model/run.h"
#include "report/blame.h"
#include "report/wording.h"
#include "util/text.h"

static const struct table_column series_columns[SERIES_COLUMNS] = {
	[COLUMN_VERDICT] = { "Verdict" },
	[COLUMN_TEST] = { "Test", .is_name = true, .most_chars = 48 },
	[COLUMN_WAY] = { "Way", .is_name = true, .most_chars = 24 },
	[COLUMN_ENV] = { "Env", .is_name = true, .most_chars = 32 },
	[COLUMN_METRIC] = { "Metric", .is_name = true, .most_chars = 48 },
	[COLUMN_EXPECTED] = { "Expected", .right = true, .most_chars = 40 },
	[COLUMN_LOWER] = { "Lower bound", .right = true },
	[COLUMN_UPPER] = { "Upper bound", .right = true },
	[COLUMN_ACTUAL] = { "Actual", .right = true, .most_chars = 40 },
	[COLUMN_DEVIATION] = { "Deviation", .right = true },
	[COLUMN_INTERVAL] = { "95% interval" },
	[COLUMN_CAUSE] = { "Cause", .is_name = true, .most_chars = 32 },
	[COLUMN_OTHERS] = { "Also" },
};

const struct table_column columns_of_metrics[METRIC_COLUMNS] = {
	{ "Series", .right = true },         { "Metric", .is_name = true, .most_chars = 64 },
	{ "Geometric mean", .right = true }, { "Minimum", .right = true },
	{ "Maximum", .right = true },
};

void columns_of_series(struct table_column columns[SERIES_COLUMNS], const struct outline *outline,
		       bool bounds)
{
	const struct digest *digest = outline->digest;
	const struct judgement *judgement = digest->judgement;
	const char *first_way =
		judgement->results.count ? judgement->results.items[0].series.way : DEFAULT_WAY;

	memcpy(columns, series_columns, sizeof(series_columns));
	columns[COLUMN_WAY].hidden = !digest->several_ways && text_equal(first_way, DEFAULT_WAY);
	columns[COLUMN_ENV].hidden = !digest->several_envs;
	bounds &= outline->by_series || !(outline->rows_have_causes || outline->rows_have_others);
	columns[COLUMN_LOWER].hidden = !bounds;
	columns[COLUMN_UPPER].hidden = !bounds;
	columns[COLUMN_INTERVAL].hidden = !outline->rows_have_pairs;
	columns[COLUMN_CAUSE].hidden = !outline->rows_have_causes;
	columns[COLUMN_OTHERS].hidden = !outline->rows_have_others;
	if (judgement->expected_label && judgement->actual_label) {
		columns[COLUMN_EXPECTED].heading = judgement->expected_label;
		columns[COLUMN_ACTUAL].heading = judgement->actual_label;
	}
}

/* "allocations +12.00%, cpu-time +8.10%, 2 more". The counter's name is left out, as the row is long enough.
 */
static char *list_others(char buffer[HUMAN_TEXT_MAX], const struct outline_entry *entry)
{
	enum {
		MOST_CHARS = 60
	};
	int used = 0;

	*buffer = '\0';
	ARRAY_FOREACH(other, &entry->others) {
		const char *metric = wording_metric(*other), *comma = used ? ", " : "";
		char move[HUMAN_TEXT_MAX];
		AUTO_FREE char *item = text_printf("%s%.*s %s", comma, (int)strcspn(metric, ":"), metric,
						   wording_move(move, *other));
		if (used + strlen(item) > MOST_CHARS) {
			snprintf(buffer + used, HUMAN_TEXT_MAX - used, "%s%zu more", comma,
				 entry->others.count - (size_t)(other - entry->others.items));
			break;
		}
		used += snprintf(buffer + used, HUMAN_TEXT_MAX - used, "%s", item);
	}
	return buffer;
}

void columns_fill_series(struct report_row *row, const struct outline *outline,
			 const struct outline_entry *entry)
{
	const struct digest *digest = outline->digest;
	const struct result *result = entry->lead.result;
	const struct series *series = &result->series;
	bool phase_is_plain = !digest->several_phases && text_after_prefix(series->metric, PHASE_RUN "/");
	const char *texts[SERIES_COLUMNS] = {
		[COLUMN_VERDICT] = wording_verdict(row->texts[COLUMN_VERDICT], result),
		[COLUMN_TEST] = series->test,
		[COLUMN_WAY] = series->way,
		[COLUMN_ENV] = series->env,
		[COLUMN_METRIC] = phase_is_plain ? metric_name(series->metric) : series->metric,
		[COLUMN_EXPECTED] =
			human_quantity(row->texts[COLUMN_EXPECTED], result->expected, result->unit),
		[COLUMN_LOWER] = human_quantity(row->texts[COLUMN_LOWER], result->lower, result->unit),
		[COLUMN_UPPER] = human_quantity(row->texts[COLUMN_UPPER], result->upper, result->unit),
		[COLUMN_ACTUAL] = human_quantity(row->texts[COLUMN_ACTUAL], result->actual, result->unit),
		[COLUMN_DEVIATION] = human_percent(row->texts[COLUMN_DEVIATION], result_deviation(result)),
		[COLUMN_INTERVAL] = wording_interval(row->texts[COLUMN_INTERVAL], result),
		[COLUMN_CAUSE] = entry->explained ? blame_main(entry->explained)->function : NULL,
		[COLUMN_OTHERS] = list_others(row->texts[COLUMN_OTHERS], entry),
	};
	enum tone tone = wording_tone(result);

	for (size_t i = 0; i < SERIES_COLUMNS; i++) {
		bool toned = tone == TONE_FAINT || i == COLUMN_VERDICT || i == COLUMN_DEVIATION;
		row->cells[i] = (struct table_cell){ texts[i], toned ? tone : TONE_PLAIN };
	}
}

char *columns_name_rest(char buffer[HUMAN_TEXT_MAX], const struct outline *outline, size_t count,
			size_t failed)
{
	const char *noun = outline_noun(outline, count);
	if (failed > 0)
		snprintf(buffer, HUMAN_TEXT_MAX, "%s, of which %s fail%s", noun, HUMAN_COUNT(failed),
			 failed == 1 ? "s" : "");
	else
		snprintf(buffer, HUMAN_TEXT_MAX, "%s that pass%s", noun, count == 1 ? "es" : "");
	return buffer;
}

void columns_fill_metric(struct report_row *row, const struct metric_summary *summary)
{
	const char *texts[METRIC_COLUMNS] = {
		number_format_grouped(row->texts[0], summary->compared),
		summary->metric,
		human_percent(row->texts[2], summary->geometric_mean),
		human_percent(row->texts[3], summary->minimum),
		human_percent(row->texts[4], summary->maximum),
	};

	for (size_t i = 0; i < METRIC_COLUMNS; i++)
		row->cells[i] = (struct table_cell){ texts[i], summary->gated ? TONE_PLAIN : TONE_FAINT };
}
