/* json.c: writes the JSON of log, log --changes and replay. docs/history.md lists the fields. */
#include "baseline/unsteady.h"
#include "history/views.h"

static json_t *named_json(const struct measured_commit *commit)
{
	return json_pack("{so so}", "commit", json_of_text(commit->commit), "subject",
			 json_of_text(commit->subject));
}

static json_t *commit_json(const struct history *history, size_t at)
{
	return named_json(&history->commits.items[at]);
}

static json_t *step_json(const struct history *history, const struct history_step *step)
{
	const struct measured_commit *since = history_step_start(history, step);
	return json_merged(commit_json(history, step->at),
			   json_pack("{so so so so so sb so sI so}", "before", json_of_quantity(step->before),
				     "after", json_of_quantity(step->after), "percent",
				     json_of_quantity(100 * step_fraction(step)), "allowed_by",
				     json_of_text(step->allowed_by), "environment",
				     json_of_text(step->environment), "other_company", step->other_company,
				     "since", json_of_text(since->commit), "span", (json_int_t)step->span,
				     "own_percent", json_of_quantity(100 * step->own_change)));
}

static json_t *steps_json(const struct history *history, const struct history_step *steps, size_t count)
{
	json_t *list = json_array();
	for (size_t i = 0; i < count; i++)
		list = json_appended(list, step_json(history, &steps[i]));
	return list;
}

static json_t *series_json(const struct history *history, const struct history_series *series)
{
	json_t *values = json_array(), *allowances = json_array();
	for (size_t i = 0; i < history->commits.count; i++)
		values = json_appended(values, json_of_quantity(series->values[i]));
	for (const struct history_allowance *allowance = series->allowances;
	     allowance < series->allowances + series->n_allowances; allowance++)
		allowances = json_appended(
			allowances,
			json_merged(commit_json(history, allowance->at),
				    json_pack("{so so}", "source", json_of_text(allowance->source),
					      "added_in",
					      named_json(&history->line.items[allowance->place]))));
	return json_merged(history_json_series(&series->name, series->unit),
			   json_pack("{so so so so}", "noise_percent", json_of_quantity(100 * series->noise),
				     "changes", steps_json(history, series->steps, series->n_steps),
				     "allowances", allowances, "values", values));
}

/* A series at a time, as all their values together would take many times the memory of the history. */
void log_write_json(FILE *out, const struct history *history)
{
	fputs("{\"commits\": ", out);
	json_write(out, history_json_commits(&history->commits), 0);
	fputs(",\n\"series\": [", out);
	ARRAY_FOREACH(series, &history->series) {
		fputs(series == history->series.items ? "\n" : ",\n", out);
		json_write(out, series_json(history, series), 0);
	}
	fputs("\n]}\n", out);
}

static void write_document(FILE *out, json_t *document)
{
	json_write(out, document, JSON_INDENT(2));
	fputc('\n', out);
}

void changes_write_json(FILE *out, const struct history *history)
{
	AUTO_ARRAY placed_steps steps = { 0 };
	history_list_steps(history, &steps);

	json_t *list = json_array();
	ARRAY_FOREACH(placed, &steps)
		list = json_appended(
			list, json_merged(history_json_series(&placed->series->name, placed->series->unit),
					  step_json(history, placed->step)));
	write_document(out, json_pack("{so}", "changes", list));
}

static json_t *result_json(const struct result *result)
{
	return json_merged(
		history_json_series(&result->series, result->unit),
		json_pack("{ss so so so so so so}", "verdict", verdict_name(result->verdict), "window",
			  json_of_text(result->window), "actual", json_of_quantity(result->actual),
			  "expected", json_of_quantity(result->expected), "lower",
			  json_of_quantity(result->lower), "upper", json_of_quantity(result->upper),
			  "baseline_commit", json_of_text(result->baseline_commit)));
}

static json_t *failures_json(const struct history *history)
{
	const struct replayed_failure *failures = history->failures.items;
	json_t *list = json_array();
	for (size_t i = 0; i < history->failures.count;) {
		size_t at = failures[i].at;
		json_t *results = json_array();
		for (; i < history->failures.count && failures[i].at == at; i++)
			results = json_appended(results, result_json(&failures[i].result));
		list = json_appended(
			list, json_merged(commit_json(history, at), json_pack("{so}", "results", results)));
	}
	return list;
}

static json_t *suggestion_json(const struct history *history, const struct history_series *series)
{
	const struct suggestion *suggestion = &series->suggestion;
	return json_merged(
		history_json_series(&series->name, series->unit),
		json_pack("{so ss ss so sI so so}", "replayed_window", json_of_text(series->window), "window",
			  suggestion->quiet, "catching_window", suggestion->catching, "real_steps",
			  steps_json(history, suggestion->set_aside, suggestion->n_set_aside), "unmeasured",
			  (json_int_t)suggestion->n_unmeasured, "spread_percent",
			  json_of_quantity(100 * suggestion->spread), "unsteady",
			  suggestion->noise.cause ? noise_to_json(&suggestion->noise, true) : json_null()));
}

void replay_write_json(FILE *out, const struct history *history)
{
	json_t *suggestions = json_array();
	ARRAY_FOREACH(series, &history->series)
		if (series->suggestion.quiet)
			suggestions = json_appended(suggestions, suggestion_json(history, series));

	write_document(out, json_pack("{sI sI sI sI so so so}", "commits", (json_int_t)history->commits.count,
				      "compared", (json_int_t)history->n_compared, "gated",
				      (json_int_t)history->n_gated, "allowed", (json_int_t)history->n_allowed,
				      "failures", failures_json(history), "suggestions", suggestions,
				      "config", json_of_text(history->config)));
}
