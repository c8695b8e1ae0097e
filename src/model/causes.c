/* causes.c: causes as JSON, which is their form both in a report and in a run's tag. The tag is an object
 * with a member for each metric. */
#include "model/causes.h"

#include <limits.h>

#include "util/text.h"

static json_t *json_of_cause(const struct cause *cause)
{
	return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:b}", "function",
			 json_of_text(cause->function), "object", json_of_text(cause->object), "change",
			 json_of_quantity(cause->change), "through", json_of_text(cause->through), "caller",
			 json_of_text(cause->caller), "file", json_of_text(cause->file), "line",
			 cause->line > 0 ? json_integer(cause->line) : json_null(), "touched",
			 cause->touched);
}

json_t *causes_to_json(const struct causes *causes)
{
	if (!causes)
		return json_null();

	json_t *functions = json_array();
	for (size_t i = 0; i < causes->count; i++)
		json_appended(functions, json_of_cause(&causes->items[i]));
	return json_pack("{s:o, s:b, s:o, s:o, s:o}", "unit", json_of_text(causes->unit), "sampled",
			 causes->sampled, "change", json_of_quantity(causes->change), "remark",
			 json_of_text(causes->remark), "functions", functions);
}

static const char *kept_text(const json_t *object, const char *key, struct arena *arena)
{
	const char *text = json_text_at(object, key);
	arena_keep(arena, &text);
	return text;
}

const struct causes *causes_from_json(const json_t *json, struct arena *arena)
{
	if (!json_is_object(json))
		return NULL;

	struct causes *causes = arena_alloc(arena, 1, sizeof(*causes));
	struct cause *items = arena_alloc(arena, CAUSES_MAX, sizeof(*items));
	*causes = (struct causes){ .unit = kept_text(json, "unit", arena),
				   .sampled = json_is_true(json_object_get(json, "sampled")),
				   .change = json_to_quantity(json_object_get(json, "change")),
				   .remark = kept_text(json, "remark", arena),
				   .items = items };

	const json_t *functions = json_object_get(json, "functions");
	for (size_t i = 0; i < json_array_size(functions) && causes->count < CAUSES_MAX; i++) {
		const json_t *item = json_array_get(functions, i);
		double line = json_number_value(json_object_get(item, "line"));
		if (!json_text_at(item, "function") || !json_is_number(json_object_get(item, "change")))
			continue;
		items[causes->count++] = (struct cause){
			.function = kept_text(item, "function", arena),
			.object = kept_text(item, "object", arena),
			.change = json_to_quantity(json_object_get(item, "change")),
			.through = kept_text(item, "through", arena),
			.caller = kept_text(item, "caller", arena),
			.file = kept_text(item, "file", arena),
			.line = line >= 1 && line <= INT_MAX ? (int)line : 0,
			.touched = json_is_true(json_object_get(item, "touched")),
		};
	}
	return causes;
}

/* Gives NULL if there is no tag, or if it is malformed. */
static json_t *read_tag(const char *conditions, struct arena *arena)
{
	const char *tag = conditions_get(conditions, TAG_CAUSES, arena);
	return tag ? json_loads(tag, 0, NULL) : NULL;
}

const char *causes_tag(const char *conditions, const char *metric, const struct causes *causes,
		       const char *baseline_commit, struct arena *arena)
{
	AUTO_JSON json_t *earlier = read_tag(conditions, arena);
	AUTO_JSON json_t *metrics = json_is_object(earlier) ? TAKE(earlier) : json_object();

	json_with(metrics, metric,
		  json_with(causes_to_json(causes), "baseline", json_of_text(baseline_commit)));
	AUTO_FREE char *tag = json_to_text(metrics, JSON_COMPACT);
	const char *escaped = arena_replace(arena, tag, "|", "\\u007c"); /* A bar would end the entry. */
	return conditions_with(conditions_without(conditions, TAG_CAUSES, arena), TAG_CAUSES, escaped, arena);
}

const struct causes *causes_with_baseline(const char *conditions, const char *metric,
					  const char **ret_baseline, struct arena *arena)
{
	AUTO_JSON json_t *metrics = read_tag(conditions, arena);
	const json_t *found = json_object_get(metrics, metric);
	*ret_baseline = kept_text(found, "baseline", arena);
	return causes_from_json(found, arena);
}

const struct causes *causes_of(const char *conditions, const char *metric, const char *baseline_commit,
			       struct arena *arena)
{
	const char *baseline;
	const struct causes *causes = causes_with_baseline(conditions, metric, &baseline, arena);
	return text_equal(baseline, baseline_commit) ? causes : NULL;
}
