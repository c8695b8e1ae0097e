#include "run/launcher.h"

#include "model/subject.h"
#include "util/json.h"
#include "util/text.h"

static void add_profiler(const json_t *plan, string_list *argv, struct arena *arena)
{
	size_t i;
	const json_t *item;
	json_array_foreach(json_object_get(plan, "words"), i, item) {
		const char *word = json_string_value(item) ?: "";
		arena_keep(arena, &word);
		string_list_add(argv, word);
	}
}

int launcher_apply(const struct run *run, const char *const *command, struct run_options *options,
		   string_list *argv, struct arena *arena, struct diag *diag)
{
	const char *text = text_getenv(LAUNCHER_VARIABLE);
	if (!text) {
		string_list_extend(argv, command);
		return 0;
	}

	AUTO_JSON json_t *plan = json_loads(text, 0, NULL);
	AUTO_JSON json_t *name = json_of_text(run->test);
	if (!plan)
		return diag_fail(diag, -EINVAL, "unset it", LAUNCHER_VARIABLE " is for explain to set");
	unsetenv(LAUNCHER_VARIABLE);

	options->uncounted = true;
	options->events.count = 0;
	options->repeats = 1;
	options->timeout_s = 0;
	options->ghc_events = options->region = options->rts = options->summary = options->append = false;
	options->keep_csv = options->output = NULL;
	if (json_equal(name, json_object_get(plan, "test")) &&
	    options->compile == json_is_true(json_object_get(plan, "compile")))
		add_profiler(plan, argv, arena);
	string_list_extend(argv, command);
	return 0;
}
