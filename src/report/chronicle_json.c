/* chronicle_json.c: the JSON of log and replay. docs/history.md lists the fields. */
#include "report/chronicle.h"

static json_t *commit_json(const struct chronicle *chronicle, size_t at)
{
	const struct chronicle_commit *commit = &chronicle->commits.items[at];
	return json_pack("{so so}", "commit", json_of_text(commit->commit), "subject",
			 json_of_text(commit->subject));
}

static json_t *step_json(const struct chronicle *chronicle, const struct step *step)
{
	return json_merged(commit_json(chronicle, step->at),
			   json_pack("{so so so so}", "before", json_of_quantity(step->before), "after",
				     json_of_quantity(step->after), "percent",
				     json_of_quantity(100 * step_fraction(step)), "allowed_by",
				     json_of_text(step->allowed_by)));
}

static json_t *steps_json(const struct chronicle *chronicle, const struct step *steps, size_t count)
{
	json_t *list = json_array();
	for (size_t i = 0; i < count; i++)
		list = json_appended(list, step_json(chronicle, &steps[i]));
	return list;
}

static json_t *trace_json(const struct chronicle *chronicle, const struct trace *trace)
{
	json_t *values = json_array(), *marks = json_array();
	for (size_t i = 0; i < chronicle->commits.count; i++)
		values = json_appended(values, json_of_quantity(trace->values[i]));
	for (const struct mark *mark = trace->marks; mark < trace->marks + trace->n_marks; mark++)
		marks = json_appended(marks,
				      json_merged(commit_json(chronicle, mark->at),
						  json_pack("{so}", "source", json_of_text(mark->source))));
	return json_merged(chronicle_json_series(&trace->series, trace->unit),
			   json_pack("{so so so so}", "noise_percent", json_of_quantity(100 * trace->noise),
				     "changes", steps_json(chronicle, trace->steps, trace->n_steps),
				     "allowances", marks, "values", values));
}

/* A series at a time, as all their values together would take many times the memory of the chronicle. */
int log_write_json(FILE *out, const struct chronicle *chronicle, struct diag *diag)
{
	(void)diag;
	fputs("{\"commits\": ", out);
	json_write(out, chronicle_json_commits(chronicle), 0);
	fputs(",\n\"series\": [", out);
	ARRAY_FOREACH(trace, &chronicle->traces) {
		fputs(trace == chronicle->traces.items ? "\n" : ",\n", out);
		json_write(out, trace_json(chronicle, trace), 0);
	}
	fputs("\n]}\n", out);
	return 0;
}

static void write_document(FILE *out, json_t *document)
{
	json_write(out, document, JSON_INDENT(2));
	fputc('\n', out);
}

int changes_write_json(FILE *out, const struct chronicle *chronicle, struct diag *diag)
{
	(void)diag;
	AUTO_ARRAY placed_steps steps = { 0 };
	chronicle_list_steps(chronicle, &steps);

	json_t *list = json_array();
	ARRAY_FOREACH(placed, &steps)
		list = json_appended(
			list, json_merged(chronicle_json_series(&placed->trace->series, placed->trace->unit),
					  step_json(chronicle, placed->step)));
	write_document(out, json_pack("{so}", "changes", list));
	return 0;
}

static json_t *result_json(const struct result *result)
{
	return json_merged(
		chronicle_json_series(&result->series, result->unit),
		json_pack("{ss so so so so so so}", "verdict", verdict_name(result->verdict), "window",
			  json_of_text(result->window), "actual", json_of_quantity(result->actual),
			  "expected", json_of_quantity(result->expected), "lower",
			  json_of_quantity(result->lower), "upper", json_of_quantity(result->upper),
			  "baseline_commit", json_of_text(result->baseline_commit)));
}

static json_t *failures_json(const struct chronicle *chronicle)
{
	const struct failure *failures = chronicle->failures.items;
	json_t *list = json_array();
	for (size_t i = 0; i < chronicle->failures.count;) {
		size_t at = failures[i].at;
		json_t *results = json_array();
		for (; i < chronicle->failures.count && failures[i].at == at; i++)
			results = json_appended(results, result_json(&failures[i].result));
		list = json_appended(
			list, json_merged(commit_json(chronicle, at), json_pack("{so}", "results", results)));
	}
	return list;
}

static json_t *suggestion_json(const struct chronicle *chronicle, const struct trace *trace)
{
	const struct suggestion *suggestion = &trace->suggestion;
	return json_merged(chronicle_json_series(&trace->series, trace->unit),
			   json_pack("{so ss ss so sI}", "replayed_window", json_of_text(trace->window),
				     "window", suggestion->quiet, "catching_window", suggestion->catching,
				     "real_steps",
				     steps_json(chronicle, suggestion->set_aside, suggestion->n_set_aside),
				     "unmeasured", (json_int_t)suggestion->n_unmeasured));
}

int replay_write_json(FILE *out, const struct chronicle *chronicle, struct diag *diag)
{
	(void)diag;
	json_t *suggestions = json_array();
	ARRAY_FOREACH(trace, &chronicle->traces)
		if (trace->suggestion.quiet)
			suggestions = json_appended(suggestions, suggestion_json(chronicle, trace));

	write_document(out,
		       json_pack("{sI sI sI sI so so so}", "commits", (json_int_t)chronicle->commits.count,
				 "compared", (json_int_t)chronicle->n_compared, "gated",
				 (json_int_t)chronicle->n_gated, "allowed", (json_int_t)chronicle->n_allowed,
				 "failures", failures_json(chronicle), "suggestions", suggestions, "config",
				 json_of_text(chronicle->config)));
	return 0;
}
