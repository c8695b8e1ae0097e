/* explain.c: running both sides, the older one first, under the exact counter or else under a profiler. Each
 * side leaves its profile in a scratch folder, from which the costs are read before the next side starts. */
#include "explain/explain.h"

#include "explain/attributed.h"
#include "explain/command.h"
#include "explain/time.h"
#include "flame/flame.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/stage.h"
#include "util/text.h"

enum {
	DEFAULT_TOP = 20
};

static const struct profiler *const profilers[] = { &profiler_cachegrind, &profiler_perf };

struct explainer {
	const struct explain_options *options;
	const struct chosen_test *chosen;          /* NULL for two commands */
	const struct plan *plan;                   /* only for those */
	const struct revision *revisions[N_SIDES]; /* NULL for the revision checked out */
	const struct explained_metric *metric;
	char *program; /* the profiler's */
	struct git_edits edits;
	struct explanation explanation;
};

static void explainer_free(struct explainer *explainer)
{
	free(explainer->program);
	explanation_free(&explainer->explanation);
	git_edits_free(&explainer->edits);
}

static int choose_metric(struct explainer *explainer, struct diag *diag)
{
	const char *named = explainer->options->metric;
	const char *failing = explainer->chosen ? explainer->chosen->failing_metric : NULL;

	explainer->metric = named || failing ? explained_metric_for(named ?: failing) : NULL;
	if (named && !explainer->metric)
		return diag_fail(diag, -EINVAL, "name " EXPLAINED_METRICS ", such as cpu-time:paired",
				 "'%s' cannot be explained", named);
	explainer->metric = explainer->metric ?: explained_metric_for("instructions");
	return 0;
}

static int choose_profiler(struct explainer *explainer, struct diag *diag)
{
	const struct explain_options *options = explainer->options;
	const char *wanted = text_equal(options->profiler, "auto") ? NULL : options->profiler;

	if (!text_equal(wanted, profiler_perf.name) &&
	    counter_exact.available(&(struct counter_request){ 0 }, diag) >= 0)
		return 0;
	if (options->callgrind || (options->metric && explainer->metric->index != ATTRIBUTED_INSTRUCTIONS))
		return diag_fail(
			diag, -EINVAL,
			wanted ? "leave out --profiler" : "'perfward doctor' tells whether it is built",
			"%s takes the exact counter", options->callgrind ? "--callgrind" : "that metric");
	for (size_t i = 0; i < LENGTH(profilers); i++) {
		explainer->explanation.profiler = profilers[i];
		if ((!wanted || text_equal(wanted, profilers[i]->name)) &&
		    spawn_find(profilers[i]->name, &explainer->program) == 0)
			return 0;
	}
	return diag_fail(diag, -ENOENT, "install valgrind for exact counts, or perf for sampled ones",
			 "cannot find %s in PATH", wanted ?: "valgrind or perf");
}

/* Whether check's verdict is on the two revisions that are explained. */
static bool is_as_judged(const struct explainer *explainer)
{
	return !explainer->revisions[AFTER] &&
	       text_equal(explainer->chosen->baseline, explainer->revisions[BEFORE]->commit);
}

struct attributing {
	struct costs *costs;
	const struct explained_metric *metric;
	char *folder;
	struct symbol_cache cache;
	bool has_run;
};

static void attributing_free(struct attributing *attributing)
{
	file_remove_scratch(&attributing->folder);
	symbol_cache_free(&attributing->cache);
}

static int take_run_in(void *context, const struct run *run, const char *root, struct diag *diag)
{
	struct attributing *attributing = context;

	/* As for check, only the newest run counts. */
	costs_free(attributing->costs);
	*attributing->costs = (struct costs){ 0 };
	attributing->has_run = true;
	return costs_read_attributed(attributing->costs,
				     (struct attributed_run){ run, attributing->folder, root },
				     attributing->metric, &attributing->cache, diag);
}

static int take_run(void *context, const struct run *run, struct diag *diag)
{
	return take_run_in(context, run, NULL, diag);
}

static int attribute_side(struct explainer *explainer, int side, struct diag *diag)
{
	struct explanation *explanation = &explainer->explanation;
	AUTO(attributing_free)
	struct attributing attributing = { &explanation->sides[side], explainer->metric };
	bool needs_costs = explainer->metric->index != ATTRIBUTED_INSTRUCTIONS;

	TRY(file_make_scratch(&attributing.folder, diag));
	if (explainer->chosen) {
		/* Between other revisions, a case's company may differ, and move its count. */
		bool keeps_company = explainer->chosen->is_case && explainer->chosen->was_in_company &&
				     is_as_judged(explainer);
		const struct attributed_rerun request = { attributing.folder, needs_costs, keeps_company,
							  take_run_in, &attributing };
		TRY(explainer->chosen->rerun(
			explainer->chosen->context,
			&(struct rerun){ explainer->revisions[side], .attributed = &request }, diag));
	} else {
		AUTO_PLAN struct plan plan = { .attribution = attributing.folder, .costs = needs_costs };
		plan_inherit(&plan, explainer->plan, PLAN_ANY);
		TRY(command_attribute(explanation->labels[side], &plan,
				      &(struct run_sink){ take_run, &attributing }, diag));
	}
	if (!attributing.has_run)
		return diag_fail(diag, -ENODATA, "name the test as 'perfward check -v' shows it",
				 "the test gave no count");
	if (*attributing.cache.trouble.cause && side == AFTER)
		diag_print(&attributing.cache.trouble);
	if (explainer->options->flame)
		costs_fold(attributing.costs);
	explanation->unit = explainer->metric->unit;
	explanation->metric = explainer->metric->name;
	return 0;
}

static int profile_side(struct explainer *explainer, int side, struct diag *diag)
{
	struct explanation *explanation = &explainer->explanation;
	struct costs *costs = &explanation->sides[side];
	AUTO(profiling_free) struct profiling profiling = { 0 };

	costs->wants_stacks = explainer->options->flame;
	TRY(file_make_scratch(&profiling.folder, diag));
	TRY(explanation->profiler->prepare(&profiling, explainer->program, costs->wants_stacks, diag));
	explanation->unit = profiling.unit;

	struct rerun rerun = { .at = explainer->revisions[side], .profiler = profiling.prefix.items };
	TRY(explainer->chosen ? explainer->chosen->rerun(explainer->chosen->context, &rerun, diag)
			      : command_run_after(&profiling.prefix, explanation->labels[side],
						  &profiling.arena, diag));
	return explanation->profiler->read(&profiling, costs, diag);
}

static int write_callgrind(const struct explanation *explanation, const char *folder, struct diag *diag)
{
	for (int side = 0; side < N_SIDES; side++) {
		AUTO_FREE char *path =
			text_printf("%s/callgrind.out.%s", folder, side == BEFORE ? "before" : "after");
		AUTO_OUTPUT struct output output = { 0 };
		TRY(output_open(&output, path, diag));
		explanation_write_callgrind(explanation, side, output.stream);
		TRY(output_commit(&output, diag));
	}
	return 0;
}

static void remark_on_verdict(struct explainer *explainer)
{
	const struct chosen_test *chosen = explainer->chosen;
	struct explanation *explanation = &explainer->explanation;

	if (chosen->is_case && explanation->profiler)
		explanation_remark(explanation, "They include the start-up of the case's process.");
	if (chosen->failing_metric && !explanation->profiler && is_as_judged(explainer) &&
	    (!explainer->options->metric ||
	     explained_metric_for(chosen->failing_metric) == explainer->metric))
		explanation_hold_against(explanation, chosen->failing_metric, chosen->expected,
					 chosen->actual);
}

static int write_flame(const struct explanation *explanation, struct output *output, struct diag *diag)
{
	AUTO_FREE char *title =
		text_printf("From %s to %s%s", explanation->labels[BEFORE], explanation->labels[AFTER],
			    explanation_is_sampled(explanation) ? " (sampled)" : "");
	struct flame flame = { .title = title,
			       .unit = explanation->unit,
			       .stacks = &explanation->sides[AFTER].stacks,
			       .before = &explanation->sides[BEFORE].stacks };
	flame_write(output->stream, &flame);
	return output_commit(output, diag);
}

/* A count is explained where an option asks for one, and where no time is known to have moved. */
static bool wants_time(const struct explainer *explainer)
{
	const struct explain_options *options = explainer->options;
	if (options->metric)
		return metric_is_paired(options->metric);
	return explainer->chosen && explainer->chosen->only_time_fails && !options->callgrind &&
	       !text_equal(options->profiler, profiler_cachegrind.name);
}

static int compare_times(struct explainer *explainer, size_t top, struct diag *diag)
{
	struct explanation *explanation = &explainer->explanation;
	AUTO_STAGE("Timing both sides");

	for (int side = 0; side < N_SIDES; side++)
		explanation->sides[side].wants_stacks = explainer->options->flame;
	return explainer->chosen ? explanation_time_test(explanation, explainer->chosen, explainer->revisions,
							 top, diag)
				 : explanation_time_commands(explanation, explainer->plan, top, diag);
}

static int compare_counts(struct explainer *explainer, size_t top, struct diag *diag)
{
	for (int side = 0; side < N_SIDES; side++) {
		fputs("Profiling ", stderr);
		text_write_safe(stderr, explainer->explanation.labels[side]);
		fputc('\n', stderr);
		AUTO_STAGE("Profiling");
		int result = (explainer->explanation.profiler ? profile_side : attribute_side)(explainer,
											       side, diag);
		if (result < 0)
			diag_prefix(diag, explainer->chosen ? "at %s" : "'%s'",
				    explainer->explanation.labels[side]);
		TRY(result);
	}
	if (explainer->chosen)
		remark_on_verdict(explainer);
	explanation_compare(&explainer->explanation, top);
	return 0;
}

static int explain(struct explainer *explainer, struct diag *diag)
{
	const struct explain_options *options = explainer->options;
	AUTO_OUTPUT struct output report = { 0 };
	AUTO_OUTPUT struct output flame = { 0 };

	/* A file that cannot be written should not cost two builds to find out. */
	bool is_timed = wants_time(explainer);
	if (is_timed && (options->callgrind || text_equal(options->profiler, profiler_cachegrind.name)))
		return diag_fail(diag, -EINVAL, "leave out --callgrind and --profiler",
				 "only perf can tell where time is spent");
	if (!is_timed)
		TRY(choose_metric(explainer, diag) ?: choose_profiler(explainer, diag));
	TRY(output_open(&report, options->output ?: "-", diag));
	if (options->flame)
		TRY(output_open(&flame, options->flame, diag));
	if (options->callgrind)
		TRY(file_make_dirs(options->callgrind, diag));

	TRY((is_timed ? compare_times : compare_counts)(explainer, options->top ?: DEFAULT_TOP, diag));
	if (options->flame)
		TRY(write_flame(&explainer->explanation, &flame, diag));
	if (options->callgrind)
		TRY(write_callgrind(&explainer->explanation, options->callgrind, diag));
	explanation_write(&explainer->explanation, options->format, report.stream);
	return output_commit(&report, diag);
}

static int find_baseline(struct project *project, const struct explainer *explainer, struct revision *ret,
			 struct diag *diag)
{
	const struct revision *after = explainer->revisions[AFTER] ?: &project->revision;
	const char *named = explainer->options->baseline
				    ?: explainer->options->at ? NULL
							      : explainer->chosen->baseline;
	if (named || after->changes)
		return project_resolve(project, named ?: after->commit, ret, diag);

	AUTO_FREE char *parent = text_printf("%s^", after->commit);
	int result = project_resolve(project, parent, ret, diag);
	if (result == -ENOENT)
		return diag_fail(diag, result,
				 "name a commit with --baseline; a shallow clone must fetch it first",
				 "%.*s has no parent to compare with", GIT_SHORT_LENGTH, after->commit);
	return result;
}

int explain_test(struct project *project, const struct chosen_test *chosen,
		 const struct explain_options *options, struct diag *diag)
{
	struct revision revisions[N_SIDES] = { [AFTER] = project->revision };
	AUTO(explainer_free)
	struct explainer explainer = { .options = options,
				       .chosen = chosen,
				       .explanation.test = chosen->series.test };

	if (options->at) {
		TRY(project_resolve(project, options->at, &revisions[AFTER], diag));
		explainer.revisions[AFTER] = &revisions[AFTER];
	}
	TRY(find_baseline(project, &explainer, &revisions[BEFORE], diag));
	explainer.revisions[BEFORE] = &revisions[BEFORE];
	TRY(git_list_edits(project->git, revisions[BEFORE].commit, &revisions[AFTER], &explainer.edits,
			   diag));
	explainer.explanation.edits = &explainer.edits;
	for (int side = 0; side < N_SIDES; side++)
		explainer.explanation.labels[side] =
			arena_printf(&explainer.explanation.arena, "%.*s%s", GIT_SHORT_LENGTH,
				     revisions[side].commit, revisions[side].changes ? " (modified)" : "");
	return explain(&explainer, diag);
}

int explain_commands(const char *test, const struct plan *plan, const struct explain_options *options,
		     struct diag *diag)
{
	AUTO(explainer_free)
	struct explainer explainer = { .options = options,
				       .plan = plan,
				       .explanation = { .test = test,
							.labels = { options->before, options->after } } };
	return explain(&explainer, diag);
}
