/* recording.c: storing runs as they come, one transaction for each batch. The store is closed in between,
 * since tests can take hours and other verbs may prune it meanwhile. */
#include "recording.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "counter/counter.h"
#include "model/conditions.h"
#include "model/verdict.h"
#include "plan/recipe.h"
#include "plan/selection.h"
#include "util/text.h"

static const char *ask_version(const char *name, const char *path, struct arena *arena)
{
	AUTO_CAPTURE struct capture capture = { 0 };
	const struct spawn spawn = { .argv = WORDS(path, "--version"),
				     .env = WORDS("PERF_CONFIG=/dev/null") };
	struct diag ignored;

	if (capture_run(&capture, &spawn, &ignored) < 0)
		return NULL;
	const char *number = text_after_prefix(capture.out, arena_printf(arena, "%s version ", name));
	return number ? arena_printf(arena, "%s %.*s", name, (int)strcspn(number, "\n"), number) : name;
}

/* Gives "perf 6.1", or NULL. Asking costs as much as a whole run, so the store remembers each program's
 * answer. */
static const char *find_version(struct recording *recording, const char *name)
{
	struct arena *arena = &recording->arena;
	AUTO_FREE char *path = NULL;
	struct utsname system;
	struct stat status;
	struct diag ignored;
	const char *version = NULL;

	if (spawn_find(recording->perf ?: name, &path) < 0 || stat(path, &status) < 0 || uname(&system) < 0)
		return NULL;
	/* Ubuntu's perf is a script that picks a program by the kernel's release. */
	const char *key = arena_printf(arena, "version of %s, %lld bytes of %lld, on %s", path,
				       (long long)status.st_size, (long long)status.st_mtime, system.release);
	if (store_get(recording->store, key, arena, &version, &ignored) != 0)
		return version;

	version = ask_version(name, path, arena);
	store_set(recording->store, key, version, &ignored);
	return version;
}

static int begin_batch(struct recording *recording, struct diag *diag)
{
	if (recording->store)
		return 0;
	TRY(store_open(recording->project->store_path, STORE_WRITE, &recording->store, diag));
	return store_begin(recording->store, diag);
}

static const char *key_of(const struct run *run, struct arena *arena)
{
	bool compiles = run_is_of_compilation(run);
	return arena_printf(arena, "%d%s", compiles, selection_key(run->test, run->way, arena));
}

static quantity count_of(const struct run *run)
{
	for (const struct reading *reading = run->readings; reading < run->readings + run->n_readings;
	     reading++)
		if (reading->n_samples > 0 && metric_counts_instructions(reading->metric))
			return reading->samples[0];
	return NAN;
}

/* NULL if the recording, which may be NULL itself, has no run of the same test, way and phase. */
static const struct recorded_run *find_newest(const struct recording *recording, const struct run *run,
					      struct arena *arena)
{
	size_t index;
	return recording && keyset_find(&recording->tests, key_of(run, arena), &index)
		       ? &recording->newest.items[index]
		       : NULL;
}

/* If a fresh copy gives another count than the user's checkout under the same conditions, something decides
 * that count which no condition shows. Later jobs must then not compare their own builds with this run. */
static void add_tags(const struct recording *recording, const struct run *run, const char **conditions,
		     struct arena *arena)
{
	const struct recorded_run *beside = find_newest(recording->beside, run, arena);
	const struct recorded_run *other = beside ?: find_newest(recording, run, arena);
	if (!other || !conditions_have(run->machine.conditions, TAG_SCRATCH))
		return;

	*conditions = conditions_with(*conditions, TAG_BESIDE, beside ? beside->fingerprint : NULL, arena);
	if (other->is_unlike ||
	    (!beside && fabs(change_fraction(other->count, count_of(run))) > NOTABLE_FRACTION &&
	     text_equal(other->fingerprint, conditions_fingerprint(run->machine.conditions, arena))))
		*conditions = conditions_with(*conditions, TAG_UNLIKE, "", arena);
}

/* The cases of a test share its recipe. */
static int save_recipe(struct recording *recording, const struct run *run, struct diag *diag)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *owner =
		conditions_have(run->machine.conditions, TAG_CASE) ? case_owner(run->test, &arena) : NULL;
	const struct recipe_key key = { owner ?: run->test, run->way, recording->recipe_phase };
	const char *test = selection_key(key.test, key.way, &arena);

	if (!recording->recipe || text_equal(test, recording->recipe_of))
		return 0;
	recording->recipe_of = arena_strdup(&recording->arena, test);
	return recipe_save(recording->store, key, recording->recipe, diag);
}

static int note_run(struct recording *recording, const struct run *run, struct diag *diag)
{
	bool is_first = recording->ids.keys.count == 0;
	if (is_first || !text_equal(recording->env, run->env))
		recording->env = is_first ? arena_strdup(&recording->arena, run->env) : NULL;
	if (is_first || !text_equal(recording->way, run->way))
		recording->way = is_first ? arena_strdup(&recording->arena, run->way) : NULL;
	keyset_add_bytes(&recording->ids, &run->id, sizeof(run->id), NULL);

	keyset_add(&recording->commands, run->command ?: "", NULL);

	size_t index;
	if (keyset_add(&recording->tests, key_of(run, &recording->arena), &index))
		ARRAY_PUSH(&recording->newest, (struct recorded_run){ 0 });
	const char *conditions = run->machine.conditions;
	recording->newest.items[index] = (struct recorded_run){
		conditions_fingerprint(conditions, &recording->arena),
		conditions_have(conditions, TAG_SCRATCH) ? NAN : count_of(run),
		conditions_have(conditions, TAG_UNLIKE),
	};
	return save_recipe(recording, run, diag);
}

int recording_take(void *context, const struct run *run, struct diag *diag)
{
	struct recording *recording = context;
	const struct counter_kind *counter = counter_named(run->counter);
	struct run described = *run;
	AUTO_ARENA struct arena arena = { 0 };

	if (recording->accepts && !recording->accepts(recording->accepts_context, run))
		return 0;
	TRY(begin_batch(recording, diag));
	if (counter && counter->program && !conditions_version(run->machine.conditions, &arena) &&
	    !recording->on_target) {
		recording->tool_version =
			recording->tool_version ?: find_version(recording, counter->program);
		described.machine.conditions = arena_printf(&arena, "%s%s", recording->tool_version ?: "",
							    run->machine.conditions ?: "");
	}
	add_tags(recording, run, &described.machine.conditions, &arena);
	described.machine.conditions = conditions_with(described.machine.conditions, TAG_ASIDE,
						       recording->is_aside ? "" : NULL, &arena);
	described.revision.commit = recording->lender ?: run->revision.commit;
	TRY(store_add(recording->store, &described, STORE_AS_NEWEST, diag));
	return note_run(recording, &described, diag);
}

int recording_flush(void *context, struct diag *diag)
{
	AUTO_STORE struct store *store = TAKE(((struct recording *)context)->store);
	return store ? store_commit(store, diag) : 0;
}

/* Gives the sink all the runs of a commit, in a batch of their own. */
static int scan_commit(struct recording *recording, const char *commit, struct run_sink sink,
		       struct diag *diag)
{
	TRY(begin_batch(recording, diag));
	TRY(store_each_run(recording->store, &(struct run_filter){ .commit = commit }, &sink, diag));
	return recording_flush(recording, diag);
}

/* A command under gate can also store runs by itself, unknown to any spool: `perfward import` does, and so
 * does a `perfward run` in a sandbox. Such a stray is a run that the revision did not have before. It must
 * also be of a test, way and env that were asked for, since another gate may be at work on the same store. */
struct stray_search {
	struct recording *recording;
	const struct revision *revision;
	const struct plan *plan;
	struct keyset *earlier;
	const char *env; /* that the runs from the spool share; may be NULL */
	bool has_measured;
	size_t n_strays;
};

static int look_for_stray(void *context, const struct run *run, struct diag *diag)
{
	struct stray_search *search = context;
	struct recording *recording = search->recording;
	if (!text_equal(run->revision.changes, search->revision->changes) ||
	    keyset_find_bytes(&recording->ids, &run->id, sizeof(run->id), NULL))
		return 0;
	bool is_new = keyset_add_bytes(search->earlier, &run->id, sizeof(run->id), NULL);
	if (!is_new || !search->has_measured || !selection_names(search->plan, run->test, run->way) ||
	    (search->env && !text_equal(search->env, run->env)) ||
	    (recording->accepts && !recording->accepts(recording->accepts_context, run)))
		return 0;
	search->n_strays++;
	return note_run(recording, run, diag);
}

static int mark_if_last(void *context, const struct run *run, struct diag *diag)
{
	struct recording *recording = context;
	AUTO_ARENA struct arena arena = { 0 };
	struct run marked = *run;
	if (memcmp(recording->ids.keys.items[recording->ids.keys.count - 1].bytes, &run->id,
		   sizeof(run->id)) != 0)
		return 0;

	marked.machine.conditions =
		conditions_with(run->machine.conditions, TAG_FINISHED, recording->manner, &arena);
	return store_amend_conditions(recording->store, &marked, diag);
}

int recording_measure(struct recording *recording, struct checkout *checkout, const struct plan *plan,
		      struct suite_context context, struct diag *diag)
{
	AUTO_KEYSET struct keyset earlier = { 0 };
	struct stray_search search = { recording, &checkout->revision, plan, .earlier = &earlier };
	const struct run_sink searcher = { look_for_stray, &search };
	struct suite_result *result = &recording->result;
	size_t n_before = recording->ids.keys.count;

	/* This also shows a store that cannot be written, before a whole suite is run in vain. */
	TRY(scan_commit(recording, checkout->revision.commit, searcher, diag));
	recording->perf = plan->perf;
	context.sink = (struct run_sink){ recording_take, recording };
	context.flush = recording_flush;
	int measured = suite_measure(checkout, plan, &context, result, diag);
	if (measured != -ENODATA)
		TRY(measured);

	search.has_measured = true;
	search.env = recording->env;
	TRY(scan_commit(recording, checkout->revision.commit, searcher, diag));
	if (measured == -ENODATA && !(result->unwrapped && search.n_strays > 0))
		return -ENODATA;
	if (recording->manner && !result->failed && !result->lacks_tests && plan->only.count == 0 &&
	    plan->attempt == 0 && recording->ids.keys.count > n_before)
		TRY(scan_commit(recording, checkout->revision.commit,
				(struct run_sink){ mark_if_last, recording }, diag));
	return result->failed;
}

static int mark_run_stale(void *context, const struct run *run, struct diag *diag)
{
	struct recording *recording = context;
	AUTO_ARENA struct arena arena = { 0 };
	struct run marked = *run;
	if (!keyset_find_bytes(&recording->ids, &run->id, sizeof(run->id), NULL) ||
	    conditions_have(run->machine.conditions, TAG_SCRATCH) ||
	    conditions_have(run->machine.conditions, TAG_STALE))
		return 0;

	marked.machine.conditions = conditions_with(run->machine.conditions, TAG_STALE, "", &arena);
	return store_amend_conditions(recording->store, &marked, diag);
}

int recording_mark_stale(struct recording *recording, struct diag *diag)
{
	return scan_commit(recording, recording->project->revision.commit,
			   (struct run_sink){ mark_run_stale, recording }, diag);
}

struct explained_runs {
	struct recording *recording;
	const struct judgement *judgement;
};

static int tag_with_causes(void *context, const struct run *run, struct diag *diag)
{
	const struct explained_runs *explained = context;
	AUTO_ARENA struct arena arena = { 0 };
	struct run tagged = *run;
	const char **text = &tagged.machine.conditions;
	if (!keyset_find_bytes(&explained->recording->ids, &run->id, sizeof(run->id), NULL))
		return 0;

	for (size_t i = 0; i < run->n_readings; i++) {
		const struct series series = { run->env, run->test, run->way, run->readings[i].metric };
		const struct result *result =
			ARRAY_FIND(&explained->judgement->results, &series, series_compare);
		if (result && result->causes)
			*text = causes_tag(*text, series.metric, result->causes, result->baseline_commit,
					   &arena);
	}
	return *text != run->machine.conditions
		       ? store_amend_conditions(explained->recording->store, &tagged, diag)
		       : 0;
}

int recording_keep_causes(struct recording *recording, const struct judgement *judgement, struct diag *diag)
{
	struct explained_runs explained = { recording, judgement };
	return scan_commit(recording, recording->project->revision.commit,
			   (struct run_sink){ tag_with_causes, &explained }, diag);
}

void recording_free(struct recording *recording)
{
	store_closep(&recording->store);
	keyset_free(&recording->ids);
	keyset_free(&recording->tests);
	keyset_free(&recording->commands);
	array_free(&recording->newest);
	arena_free(&recording->arena);
}
