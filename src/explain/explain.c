/* explain.c: running both sides under a profiler, the older one first. Each side leaves its profile in a
 * scratch folder, from which the costs are read before the next side starts. */
#include "explain/explain.h"

#include "explain/changes.h"
#include "flame/flame.h"
#include "process/interrupt.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/text.h"

enum {
	DEFAULT_TOP = 20
};

/* callgrind gives each cost to the function that it takes to be running, and follows calls and returns well
 * only on x86. On arm64 it takes each plain jump for a call, and then misses the return. */
#if defined(__x86_64__) || defined(__i386__)
static const struct profiler *const profilers[] = { &profiler_callgrind, &profiler_perf };
#else
static const struct profiler *const profilers[] = { &profiler_cachegrind, &profiler_perf };
#endif

struct explainer {
	const struct explain_options *options;
	const struct chosen_test *chosen;          /* NULL for two commands */
	const struct revision *revisions[N_SIDES]; /* NULL for the revision checked out */
	char *program;                             /* the profiler's */
	struct explanation explanation;
};

static void explainer_free(struct explainer *explainer)
{
	free(explainer->program);
	explanation_free(&explainer->explanation);
}

static int choose_profiler(struct explainer *explainer, struct diag *diag)
{
	const char *wanted =
		text_equal(explainer->options->profiler, "auto") ? NULL : explainer->options->profiler;
	for (size_t i = 0; i < LENGTH(profilers); i++) {
		explainer->explanation.profiler = profilers[i];
		if ((!wanted || text_equal(wanted, profilers[i]->name)) &&
		    spawn_find(profilers[i]->name, &explainer->program) == 0)
			return 0;
	}
	return diag_fail(diag, -ENOENT, "install valgrind for exact counts, or perf for sampled ones",
			 "cannot find %s in PATH", wanted ?: "valgrind or perf");
}

static int run_command(const char *line, struct profiling *profiling, struct diag *diag)
{
	string_list *argv = &profiling->prefix;

	TRY(spawn_add_command(line, NULL, &profiling->arena, argv, diag));
	AUTO_CLOSE int log = spawn_memory_file(NULL, 0, diag);
	TRY(log);
	int status = interrupt_run(&(struct spawn){ .argv = argv->items, .err = SPAWN_TO(log) }, diag);
	if (status <= 0)
		return status;

	char said[sizeof(diag->cause) / 2] = "";
	off_t start = lseek(log, 0, SEEK_END) - (off_t)sizeof(said) + 1;
	bool has_said = pread(log, said, sizeof(said) - 1, start > 0 ? start : 0) > 0;
	return diag_fail(diag, -ENOEXEC, "if that is as it should be, end the command with '|| true'",
			 "ended with status %d%s%s", status, has_said ? ": " : "", text_trim(said));
}

static int profile_side(struct explainer *explainer, int side, struct diag *diag)
{
	struct explanation *explanation = &explainer->explanation;
	struct costs *costs = &explanation->sides[side];
	AUTO(profiling_free)
	struct profiling profiling = { .is_of_case = explainer->chosen && explainer->chosen->is_case };

	fputs("Profiling ", stderr);
	text_write_safe(stderr, explanation->labels[side]);
	fputc('\n', stderr);
	costs->wants_stacks = explainer->options->flame;
	TRY(file_make_scratch(&profiling.folder, diag));
	TRY(explanation->profiler->prepare(&profiling, explainer->program, costs->wants_stacks, diag));
	explanation->unit = profiling.unit;

	struct rerun rerun = { .at = explainer->revisions[side],
			       .profiler = profiling.prefix.items,
			       .listener = profiling.listener };
	TRY(explainer->chosen ? explainer->chosen->rerun(explainer->chosen->context, &rerun, diag)
			      : run_command(explanation->labels[side], &profiling, diag));
	TRY(explanation->profiler->read(&profiling, costs, diag));
	if (costs->n_lost > 0)
		diag_warn(NULL, "the figures leave out %zu of the processes, which were killed or still ran",
			  costs->n_lost);
	return 0;
}

static int write_flame(const struct explanation *explanation, struct output *output, struct diag *diag)
{
	AUTO_FREE char *title =
		text_printf("From %s to %s%s", explanation->labels[BEFORE], explanation->labels[AFTER],
			    explanation->profiler->sampled ? " (sampled)" : "");
	struct flame flame = { .title = title,
			       .unit = explanation->unit,
			       .stacks = &explanation->sides[AFTER].stacks,
			       .before = &explanation->sides[BEFORE].stacks };
	flame_write(output->stream, &flame);
	return output_commit(output, diag);
}

static int explain(struct explainer *explainer, struct diag *diag)
{
	const struct explain_options *options = explainer->options;
	AUTO_OUTPUT struct output report = { 0 };
	AUTO_OUTPUT struct output flame = { 0 };

	/* A file that cannot be written should not cost two builds to find out. */
	TRY(choose_profiler(explainer, diag));
	TRY(output_open(&report, options->output ?: "-", diag));
	if (options->flame)
		TRY(output_open(&flame, options->flame, diag));

	for (int side = 0; side < N_SIDES; side++) {
		int result = profile_side(explainer, side, diag);
		if (result < 0)
			diag_prefix(diag, explainer->chosen ? "at %s" : "'%s'",
				    explainer->explanation.labels[side]);
		TRY(result);
	}
	const struct costs *sides = explainer->explanation.sides;
	if (explainer->chosen && explainer->chosen->is_case &&
	    !(sides[BEFORE].is_of_case_alone && sides[AFTER].is_of_case_alone))
		diag_warn(NULL, "the figures %sinclude the start-up of the case's process",
			  sides[BEFORE].is_of_case_alone || sides[AFTER].is_of_case_alone
				  ? "of only one side "
				  : "");
	explanation_compare(&explainer->explanation, options->top ?: DEFAULT_TOP);
	if (options->flame)
		TRY(write_flame(&explainer->explanation, &flame, diag));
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
	for (int side = 0; side < N_SIDES; side++)
		explainer.explanation.labels[side] =
			arena_printf(&explainer.explanation.arena, "%.*s%s", GIT_SHORT_LENGTH,
				     revisions[side].commit, revisions[side].changes ? " (modified)" : "");
	return explain(&explainer, diag);
}

int explain_commands(const char *test, const struct explain_options *options, struct diag *diag)
{
	AUTO(explainer_free)
	struct explainer explainer = { .options = options,
				       .explanation = { .test = test,
							.labels = { options->before, options->after } } };
	return explain(&explainer, diag);
}
