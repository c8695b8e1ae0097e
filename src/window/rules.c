/* rules.c: rules that name one test are chained by its name, and the others are tried from the last one back.
 * This also splits GLOB=SPEC, in which both sides may hold an equals sign. */
#include "window/rules.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "util/text.h"

int window_rules_add(struct window_rules *rules, const struct series *pattern, const char *spec,
		     struct diag *diag)
{
	struct window_rule rule = { .pattern = *pattern };
	TRY(window_parse(spec, &rule.window, diag));

	if (!pattern->test || strpbrk(pattern->test, "*?[\\")) {
		ARRAY_PUSH(&rules->general, rules->list.count);
	} else {
		size_t test;
		if (keyset_add(&rules->tests, pattern->test, &test))
			ARRAY_PUSH(&rules->last_of_test, 0);
		rule.same_test = rules->last_of_test.items[test];
		rules->last_of_test.items[test] = rules->list.count + 1;
	}
	ARRAY_PUSH(&rules->list, rule);
	return 0;
}

static bool is_spec(const char *text)
{
	struct window window;
	struct diag ignored;
	return window_parse(text, &window, &ignored) == 0;
}

/* The = that ends the glob; NULL without a glob. Both sides may hold more: cpu/event=0x3c/=abs=4096. */
static const char *find_split(const char *text)
{
	const char *first = strchr(text, '=');
	if (!first)
		return NULL;

	/* In abs=2% or 2%,floor=x the number is wrong; nobody means a metric called "abs". */
	char head[64];
	snprintf(head, sizeof(head), "%.*s=0", (int)(first - text), text);
	if (is_spec(head) || memmem(text, first - text, "%,", strlen("%,")))
		return NULL;

	for (const char *split = first; split; split = strchr(split + 1, '='))
		if (is_spec(split + 1))
			return split;
	return memchr(text, '%', first - text) ? NULL : first;
}

int window_rules_parse(struct window_rules *rules, const char *text, struct diag *diag)
{
	arena_keep(&rules->arena, &text);
	const char *split = find_split(text);
	struct series pattern = { 0 };
	if (split) {
		char *glob = arena_strndup(&rules->arena, text, split - text);
		pattern.metric = text_trim(glob);
		if (!*pattern.metric)
			return diag_fail(diag, -EINVAL,
					 "write it as 'instructions*=2%', or as 2% for every metric",
					 "window '%s' has nothing before the =", text);
	}
	TRY(window_rules_add(rules, &pattern, split ? split + 1 : text, diag));
	rules->list.items[rules->list.count - 1].text = text;
	return 0;
}

/* A row of the table of defaults. A field that is zero asks for nothing. */
struct default_window {
	bool (*applies)(const char *metric);
	const char *name; /* of the metric */
	const char *spec;
	bool needs_costs;
};

static bool is_default_for(const struct default_window *row, const char *metric, bool beside_costs)
{
	return (beside_costs || !row->needs_costs) && (!row->applies || row->applies(metric)) &&
	       (!row->name || metric_is_named(metric, row->name));
}

const struct window *window_rules_default(struct window_rules *rules, const char *metric, bool beside_costs)
{
	/* The windows of times were set from what harmless commits do to them, as docs/timing.md shows. The
	 * floors of costs lie above what start-up varies by, as docs/check.md shows. */
	static const struct default_window defaults[] = {
		{ metric_counts_instructions, .spec = "+1%,floor=10000" },
		{ metric_is_paired_cpu_time, .spec = "+2%,floor=200000" },
		{ metric_is_paired, .spec = "+5%,floor=500000" },
		{ metric_is_cost, COST_SYSCALLS_NAME, "+2%,floor=250" },
		{ metric_is_cost, COST_COPIED_BYTES_NAME, "+2%,floor=65536" },
		{ metric_is_cost, COST_ALLOCATIONS_NAME, "+2%,floor=500" },
		{ metric_is_cost, COST_ALLOCATED_BYTES_NAME, "+2%,floor=131072" },
		{ metric_is_cost, COST_PEAK_HEAP_NAME, "+5%,floor=65536" },
		{ .name = GHC_ALLOCATION_NAME, .spec = "2%,floor=131072", .needs_costs = true },
		{ .spec = "always" },
	};
	_Static_assert(LENGTH(defaults) == LENGTH(rules->defaults), "each default has its place");

	size_t i = 0;
	while (!is_default_for(&defaults[i], metric, beside_costs))
		i++;
	if (!rules->defaults[i].kind)
		window_parse(defaults[i].spec, &rules->defaults[i], &(struct diag){ 0 });
	return &rules->defaults[i];
}

/* An amount that perfward.ini gives for a whole test was written for what the test had then, and not for
 * nanoseconds or costs. */
static bool applies(const struct window_rule *rule, const struct series *series)
{
	return series_matches(&rule->pattern, series) &&
	       (rule->text || rule->pattern.metric || !rule->window.kind->has_unit ||
		!(metric_is_paired(series->metric) || metric_is_cost(series->metric)));
}

const struct window_rule *window_rules_match(const struct window_rules *rules, const struct series *series)
{
	const struct window_rule *list = rules->list.items;
	size_t test, found = 0;

	for (size_t length = 0;
	     rules->tests.keys.count > 0 && (length = test_next_name(series->test, length)) > 0;) {
		if (!keyset_find_bytes(&rules->tests, series->test, length, &test))
			continue;
		size_t named = rules->last_of_test.items[test];
		while (named && !applies(&list[named - 1], series))
			named = list[named - 1].same_test;
		found = MAX(found, named);
	}

	for (size_t i = rules->general.count; i-- > 0 && rules->general.items[i] >= found;)
		if (applies(&list[rules->general.items[i]], series))
			return &list[rules->general.items[i]];
	return found ? &list[found - 1] : NULL;
}

const struct window *window_rules_find(struct window_rules *rules, const struct series *series)
{
	const struct window_rule *rule = window_rules_match(rules, series);
	return rule ? &rule->window : window_rules_default(rules, series->metric, false);
}

/* A peak does not grow with the iterations, and so is not divided by them. */
const struct window *window_rules_fit(struct window_rules *rules, const struct window *usual,
				      const char *metric, struct case_scale scale)
{
	quantity floor = metric_counts_instructions(metric) ? fmaxl(usual->floor, scale.slack) : usual->floor;
	if (scale.iterations > 1 && !metric_is_named(metric, COST_PEAK_HEAP_NAME))
		floor /= scale.iterations;
	if (floor == usual->floor || usual->kind->never_fails)
		return usual;

	char spec[2 * NUMBER_TEXT_MAX];
	size_t index;
	snprintf(spec, sizeof(spec), "%.*s,floor=%.*Lg", (int)strcspn(usual->spec, ","), usual->spec,
		 floor < 1000 ? 3 : DBL_DIG, floor < 1000 ? floor : roundl(floor));
	if (keyset_add(&rules->fitted_specs, spec, &index)) {
		struct window *fitted = arena_copy(&rules->arena, usual, 1, sizeof(*fitted));
		window_parse(rules->fitted_specs.keys.items[index].bytes, fitted, &(struct diag){ 0 });
		ARRAY_PUSH(&rules->fitted, fitted);
	}
	return rules->fitted.items[index];
}

void window_rules_free(struct window_rules *rules)
{
	array_free(&rules->list);
	keyset_free(&rules->tests);
	array_free(&rules->last_of_test);
	array_free(&rules->general);
	keyset_free(&rules->fitted_specs);
	array_free(&rules->fitted);
	arena_free(&rules->arena);
}
