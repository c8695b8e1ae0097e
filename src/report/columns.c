/* columns.c: columns that would say the same in every row are hidden, and a metric's phase is left out where
 * all are of the run. */
#include "report/columns.h"

#include <string.h>

#include "model/run.h"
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
};

const struct table_column columns_of_metrics[METRIC_COLUMNS] = {
	{ "Series", .right = true },         { "Metric", .is_name = true, .most_chars = 64 },
	{ "Geometric mean", .right = true }, { "Minimum", .right = true },
	{ "Maximum", .right = true },
};

void columns_of_series(struct table_column columns[SERIES_COLUMNS], const struct digest *digest, bool bounds)
{
	const struct judgement *judgement = digest->judgement;
	const char *first_way =
		judgement->results.count ? judgement->results.items[0].series.way : DEFAULT_WAY;

	memcpy(columns, series_columns, sizeof(series_columns));
	columns[COLUMN_WAY].hidden = !digest->several_ways && text_equal(first_way, DEFAULT_WAY);
	columns[COLUMN_ENV].hidden = !digest->several_envs;
	columns[COLUMN_LOWER].hidden = !bounds;
	columns[COLUMN_UPPER].hidden = !bounds;
	columns[COLUMN_INTERVAL].hidden = !digest->has_pairs;
	if (judgement->expected_label && judgement->actual_label) {
		columns[COLUMN_EXPECTED].heading = judgement->expected_label;
		columns[COLUMN_ACTUAL].heading = judgement->actual_label;
	}
}

void columns_fill_series(struct report_row *row, const struct digest *digest, const struct result *result)
{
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
	};
	enum tone tone = wording_tone(result);

	for (size_t i = 0; i < SERIES_COLUMNS; i++) {
		bool toned = tone == TONE_FAINT || i == COLUMN_VERDICT || i == COLUMN_DEVIATION;
		row->cells[i] = (struct table_cell){ texts[i], toned ? tone : TONE_PLAIN };
	}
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
