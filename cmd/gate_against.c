/* gate_against.c: the other side of `gate --against`. It builds that commit in a scratch checkout and
 * measures what the store lacks for it, and it refuses to let the gate pass with nothing to compare with. */
#include "baseline/baseline.h"
#include "gate.h"
#include "plan/selection.h"
#include "util/text.h"

/* Counts the gate's series that have a value at commit, and adds the keys of the others' tests. */
static int find_uncompared(struct gate *gate, const struct revision *commit, struct keyset *ret_tests,
			   size_t *ret_n_compared, struct diag *diag)
{
	const struct project *project = gate->project;
	AUTO_STORE struct store *store = NULL;
	AUTO_ANCESTRY struct ancestry ancestry = { 0 };
	AUTO_CANDIDATES struct candidates base = { 0 };
	AUTO_COMPARISONS struct comparisons comparisons = { 0 };
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_SELECTION struct selection selection = { 0 };
	const struct ancestry_options from_commit = { .start = commit, .max_depth = 1 };
	const struct plan named = { .tests = gate->plan->tests };

	TRY(selection_open(&selection, &named, diag));
	TRY(store_open(project->store_path, STORE_READ, &store, diag));
	TRY(ancestry_open(store, project->git, &project->revision, &from_commit, &ancestry, diag));
	candidates_list(&base, &ancestry, (struct depth_range){ .judged = ancestry.runs.id });
	struct baseline_query query = { ancestry.runs.id, base.measured, &gate->recording.ids };
	TRY(baseline_compare(store, &query, &comparisons, diag));
	*ret_n_compared = 0;
	ARRAY_FOREACH(comparison, &comparisons.list) {
		const struct series *series = &comparison->series;
		if (comparison->actual.state != ACTUAL_MEASURED ||
		    !selection_takes(&selection, series->test, series->way, false))
			continue;
		if (comparison->baseline.at)
			(*ret_n_compared)++;
		else
			keyset_add(ret_tests, selection_key(series->test, series->way, &arena), NULL);
	}
	return 0;
}

static int measure_there(struct gate *gate, const struct revision *commit, const struct keyset *tests,
			 struct diag *diag)
{
	AUTO_CHECKOUT struct checkout checkout = { 0 };
	AUTO_RECORDING struct recording recording = { .project = gate->project };
	AUTO_PLAN struct plan plan = { 0 };
	struct suite_context context = gate->context;

	plan_inherit(&plan, gate->plan, PLAN_ANY);
	ARRAY_FOREACH(key, &tests->keys)
		string_list_add(&plan.only, key->bytes);
	context.output = SUITE_OUTPUT_ON_ERROR;
	TRY(checkout_open(&checkout, gate->project, commit, diag));
	return recording_measure(&recording, &checkout, &plan, context, diag);
}

int gate_measure_against(struct gate *gate, const struct revision *commit, struct diag *diag)
{
	AUTO_KEYSET struct keyset uncompared = { 0 };
	size_t n_compared;
	int shown = git_shown_length(commit->commit);

	TRY(find_uncompared(gate, commit, &uncompared, &n_compared, diag));
	size_t n_tests = uncompared.keys.count;
	if (n_tests == 0)
		return 0;

	fprintf(stderr, "Building %.*s to measure %zu test%s there\n", shown, commit->commit, n_tests,
		text_plural(n_tests));
	int result = measure_there(gate, commit, &uncompared, diag);
	/* The tests may all be new. */
	if (result < 0 && result != -ENODATA) {
		diag_prefix(diag, "at %.*s", shown, commit->commit);
		return result;
	}

	TRY(find_uncompared(gate, commit, &uncompared, &n_compared, diag));
	if (n_compared == 0)
		return diag_fail(
			diag, -ENODATA,
			"--verbose shows why; a fresh checkout has no untracked files, so --build must make them",
			"no test could be measured at %.*s, so there is nothing to compare with", shown,
			commit->commit);
	if (result > 0)
		diag_warn("--verbose shows why",
			  "a test fails at %.*s, so it has no baseline and counts as new", shown,
			  commit->commit);
	return 0;
}
