/* json.c: writes an explanation as JSON. docs/explain.md lists the fields. */
#include "explain/time.h"

static json_t *json_of_spot(struct source_spot spot)
{
	return json_pack("{s:o, s:o}", "file", json_of_text(spot.file), "line",
			 spot.line > 0 ? json_integer(spot.line) : json_null());
}

static json_t *json_of_caller(const struct caller_change *caller)
{
	return json_pack("{s:o, s:o, s:o, s:o, s:o}", "function", json_of_text(caller->function),
			 "reached_from", json_of_text(caller->reached_from), "change",
			 json_of_quantity(caller->change), "calls_before",
			 json_of_quantity(caller->calls[BEFORE]), "calls_after",
			 json_of_quantity(caller->calls[AFTER]));
}

static json_t *json_of_line(const struct line_change *line)
{
	return json_merged(json_of_spot(line->spot),
			   json_pack("{s:o, s:o, s:b}", "inlined", json_of_text(line->inlined), "change",
				     json_of_quantity(line->change), "touched", line->is_touched));
}

static json_t *json_of_change(const struct function_change *change)
{
	const struct matched_function *function = &change->function;
	json_t *callers = json_array(), *lines = json_array();

	for (size_t i = 0; i < change->n_callers; i++)
		json_appended(callers, json_of_caller(&change->callers[i]));
	for (size_t i = 0; i < change->n_lines; i++)
		json_appended(lines, json_of_line(&change->lines[i]));
	return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:b, s:o, s:o}", "function",
			 json_of_text(function->name), "object", json_of_text(function->object), "file",
			 json_of_text(function->file), "before", json_of_quantity(function->costs[BEFORE]),
			 "after", json_of_quantity(function->costs[AFTER]), "change",
			 json_of_quantity(change_size(function)), "source",
			 function->source.file ? json_of_spot(function->source) : json_null(), "touched",
			 function->edit.file != NULL, "callers", callers, "lines", lines);
}

void explanation_write_json(const struct explanation *explanation, FILE *out)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_JSON json_t *brief =
		causes_to_json(explanation->time ? explanation_time_causes(explanation, CLOCK_CPU, &arena)
						 : explanation_causes(explanation, &arena));
	const struct costs *sides = explanation->sides;
	struct function_change others = { explanation->others };
	json_t *rows = json_array();

	others.function.name = "(others)";
	ARRAY_FOREACH(change, &explanation->changes)
		json_appended(rows, json_of_change(change));
	if (explanation->n_others > 0)
		json_appended(rows, json_of_change(&others));

	/* The exact counter is a tool of Valgrind's too. */
	json_t *root =
		json_pack("{s:o, s:o, s:o, s:s, s:o, s:b, s:s, s:I, s:o, s:o, s:o, s:o, s:O, s:o}", "test",
			  json_of_text(explanation->test), "from", json_of_text(explanation->labels[BEFORE]),
			  "to", json_of_text(explanation->labels[AFTER]), "profiler",
			  (explanation->profiler ?: &profiler_cachegrind)->name, "metric",
			  json_of_text(explanation->metric), "sampled", explanation_is_sampled(explanation),
			  "unit", explanation->unit, "lost_processes",
			  (json_int_t)sides[BEFORE].n_lost + (json_int_t)sides[AFTER].n_lost, "remark",
			  json_of_text(explanation->remark), "before", json_of_quantity(sides[BEFORE].total),
			  "after", json_of_quantity(sides[AFTER].total), "change",
			  json_of_quantity(explanation_change(explanation)), "causes",
			  json_object_get(brief, "functions"), "functions", rows);
	json_write(out, json_with(root, "time", time_to_json(explanation->time)), JSON_INDENT(2));
	fputc('\n', out);
}
