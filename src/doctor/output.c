/* output.c: writes a diagnosis for people, as lines of findings and a table of trials, or as JSON. */
#include "baseline/unsteady.h"
#include "display/table.h"
#include "doctor/doctor.h"
#include "util/json.h"
#include "util/text.h"

enum {
	TOPIC_WIDTH = 21
};

static const struct table_column columns[] = {
	{ "Counter" }, { "Metric" }, { "Noise", true }, { "Start-up", true }, { "Slow-down", true },
};

static void write_trials(const struct diagnosis *diagnosis, FILE *out)
{
	AUTO_TABLE struct table table = { 0 };
	table_open(&table, out, columns, LENGTH(columns));

	ARRAY_FOREACH(trial, &diagnosis->trials) {
		char noise[32];
		char start[32];
		char slowdown[32];
		snprintf(noise, sizeof(noise), "%.4f%%", trial->noise * 100);
		snprintf(start, sizeof(start), "%.1f ms", trial->start_ms);
		snprintf(slowdown, sizeof(slowdown), "%.1fx", trial->slowdown);
		const struct table_cell cells[] = {
			{ trial->counter }, { trial->metric }, { noise }, { start }, { slowdown }
		};
		table_add(&table, cells);
	}
	table_print(&table);
}

static void write_text(const struct diagnosis *diagnosis, FILE *out)
{
	ARRAY_FOREACH(finding, &diagnosis->findings) {
		fprintf(out, "%s %-*s", finding->remedy ? "!!" : "ok", TOPIC_WIDTH, finding->topic);
		text_write_safe(out, finding->text);
		if (finding->remedy) {
			fprintf(out, "\n   %*sremedy: ", TOPIC_WIDTH, "");
			text_write_safe(out, finding->remedy);
		}
		fputc('\n', out);
	}
	if (diagnosis->trials.count > 0)
		fputs("\nOn a short shell loop, with noise as the range of the repeats over their median:\n\n",
		      out);
	write_trials(diagnosis, out);
}

static json_t *json_of_metric(const struct probed_metric *metric, bool is_unsteady)
{
	return json_pack("{s:o, s:s, s:I, s:o, s:o, s:o, s:b}", "metric", json_of_text(metric->name),
			 "window", metric->window, "samples", (json_int_t)metric->spread.count, "low",
			 json_of_quantity(metric->spread.low), "high", json_of_quantity(metric->spread.high),
			 "spread", json_of_quantity(probe_fraction(metric)), "unsteady", is_unsteady);
}

static json_t *json_of_probe(const struct probe *probe)
{
	if (!probe->instructions.name)
		return json_null();

	json_t *costs = json_array();
	for (const struct probed_metric *cost = probe->costs; cost < probe->costs + probe->n_costs; cost++)
		json_appended(costs, json_of_metric(cost, cost->is_unsteady));
	json_t *root = json_merged(json_pack("{s:o}", "counter", json_of_text(probe->conditions->counter)),
				   json_of_metric(&probe->instructions, probe->is_unsteady));
	return json_merged(json_with(root, "costs", costs),
			   noise_to_json(&probe->diagnosis, probe->is_unsteady));
}

static void write_json(const struct diagnosis *diagnosis, FILE *out)
{
	json_t *findings = json_array();
	json_t *counters = json_array();

	ARRAY_FOREACH(finding, &diagnosis->findings)
		json_appended(findings, json_pack("{s:s, s:b, s:o, s:o}", "topic", finding->topic, "ok",
						  !finding->remedy, "text", json_of_text(finding->text),
						  "remedy", json_of_text(finding->remedy)));
	ARRAY_FOREACH(trial, &diagnosis->trials)
		json_appended(counters,
			      json_pack("{s:s, s:s, s:o, s:o, s:o}", "counter", trial->counter, "metric",
					trial->metric, "noise", json_of_quantity(trial->noise), "start_ms",
					json_of_quantity(trial->start_ms), "slowdown",
					json_of_quantity(trial->slowdown)));
	json_write(out,
		   json_pack("{s:o, s:o, s:o, s:o}", "findings", findings, "counters", counters, "command",
			     json_of_probe(&diagnosis->plain), "with_steady",
			     json_of_probe(&diagnosis->steadied)),
		   JSON_INDENT(2));
	fputc('\n', out);
}

void doctor_write(const struct diagnosis *diagnosis, const char *format, FILE *out)
{
	if (text_equal(format, "json"))
		write_json(diagnosis, out);
	else
		write_text(diagnosis, out);
}
