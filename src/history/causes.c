/* causes.c: gives each series the causes that gate --explain has found along its history. They lie in a tag
 * of the run that was explained. A commit may have been measured again since, as the base of a later one, so
 * all of its runs are looked at, and not only the one that gives its value. */
#include <math.h>

#include "history/builder.h"
#include "util/text.h"

struct explained_run {
	struct series name; /* without a metric */
	size_t at;
	const char *conditions;
};

struct run_finder {
	const struct value_reader *values;
	size_t at;
	ARRAY(struct explained_run) found; /* by commit, and the newest of one test's runs first */
	struct arena arena;
};

static void finder_free(struct run_finder *finder)
{
	array_free(&finder->found);
	arena_free(&finder->arena);
}

static int visit_test(void *context, const struct test_runs *test, struct diag *diag)
{
	struct run_finder *finder = context;
	for (size_t i = test->count; i-- > 0;) {
		const struct conditions *conditions = test->runs[i].conditions;
		if (!conditions_include(conditions, TAG_CAUSES) ||
		    !conditions_are_of(conditions, finder->values->subset.scope))
			continue;
		struct explained_run run = { .at = finder->at, .conditions = conditions_text(conditions) };
		TRY(store_name_test(finder->values->store, test, &run.name, diag));
		series_keep(&run.name, &finder->arena);
		ARRAY_PUSH(&finder->found, run);
	}
	return 0;
}

static int scan_commit(struct run_finder *finder, int64_t revision, struct diag *diag)
{
	struct store *store = finder->values->store;
	struct scan_range range = { revision, .values_only = true };
	int more;
	while ((more = store_next_env(store, revision, &range.env, diag)) > 0)
		TRY(store_scan(store, range, NULL, visit_test, finder, diag));
	return more;
}

static void add_causes(struct history_builder *builder, const struct run_finder *finder,
		       struct history_series *series)
{
	struct arena *arena = &builder->history->arena;
	const struct series *name = &series->name;
	const char *former_name = values_former_name(finder->values, name);
	AUTO_ARRAY ARRAY(struct history_causes) list = { 0 };

	ARRAY_FOREACH(run, &finder->found) {
		if (!(text_equal(run->name.test, name->test) || text_equal(run->name.test, former_name)) ||
		    !text_equal(run->name.way, name->way) || !text_equal(run->name.env, name->env) ||
		    isnan(series->values[run->at]) ||
		    (list.count > 0 && list.items[list.count - 1].at == run->at))
			continue;
		struct history_causes one = { run->at };
		one.causes = causes_with_baseline(run->conditions, name->metric, &one.baseline, arena);
		if (one.causes)
			ARRAY_PUSH(&list, one);
	}
	series->causes = arena_copy(arena, list.items, list.count, sizeof(*list.items));
	series->n_causes = list.count;
}

int builder_read_causes(struct history_builder *builder, struct diag *diag)
{
	const commit_list *commits = &builder->history->commits;
	AUTO(finder_free) struct run_finder finder = { &builder->judging.values };
	struct store *store = finder.values->store;

	for (; finder.at < commits->count; finder.at++) {
		TRY(store_begin_reading(store, diag));
		TRY(store_end(store, scan_commit(&finder, commits->items[finder.at].runs.id, diag), diag));
	}
	ARRAY_FOREACH(series, &builder->history->series)
		add_causes(builder, &finder, series);
	return 0;
}
