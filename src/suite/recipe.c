#include "suite/recipe.h"

#include "util/json.h"
#include "util/text.h"

#define KEY_FORMAT "recipe\t%s\t%s"

struct remembering {
	int64_t since_ms;
	struct keyset keys;
};

static int note_test(void *context, const struct run *run, struct diag *diag)
{
	(void)diag;
	struct remembering *remembering = context;
	if (run->time_ms < remembering->since_ms)
		return 0;
	AUTO_FREE char *key = text_printf(KEY_FORMAT, run->test, run->way);
	return keyset_add(&remembering->keys, key, NULL);
}

static char *describe(const struct suite *suite)
{
	const struct config_settings *settings = &suite->config->settings;
	const struct suite_options *options = &suite->options;
	AUTO_JSON json_t *words = json_array();

	if (suite->driver != settings->driver_words.items)
		for (const char *const *word = suite->driver; word && *word; word++)
			json_array_append_new(words, json_of_text(*word));
	AUTO_JSON json_t *recipe =
		json_pack("{s:o, s:o, s:O, s:b, s:b}", "folder",
			  json_of_text(text_after_prefix(suite->cwd, suite->project->root) ?: ""), "build",
			  json_of_text(options->build == settings->build ? NULL : options->build), "driver",
			  words, "clean_env", options->clean_env, "stats", options->stats_file);
	return recipe ? json_to_text(recipe, JSON_COMPACT) : NULL;
}

static int write_recipes(const struct suite *suite, const struct revision *revision,
			 struct remembering *remembering, struct diag *diag)
{
	AUTO_STORE struct store *store = NULL;
	AUTO_FREE char *recipe = describe(suite);
	if (!recipe)
		memory_exhausted();

	TRY(store_open(suite->project->store_path, STORE_WRITE, &store, diag));
	TRY(store_each_run(store, &(struct run_filter){ .commit = revision->commit },
			   &(struct run_sink){ note_test, remembering }, diag));
	TRY(store_begin(store, diag));
	ARRAY_FOREACH(key, &remembering->keys.keys)
		TRY(store_set(store, key->bytes, recipe, diag));
	return store_commit(store, diag);
}

int recipe_remember(const struct suite *suite, const struct revision *revision, int64_t since_ms,
		    struct diag *diag)
{
	struct remembering remembering = { .since_ms = since_ms };
	int result = write_recipes(suite, revision, &remembering, diag);
	keyset_free(&remembering.keys);
	return result;
}

int recipe_recall(struct store *store, const struct series *test, struct arena *arena, struct recipe *ret,
		  struct diag *diag)
{
	const char *text;
	AUTO_FREE char *key = text_printf(KEY_FORMAT, test->test, test->way);
	TRY(store_get(store, key, arena, &text, diag));
	AUTO_JSON json_t *recipe = text ? json_loads(text, 0, NULL) : NULL;
	if (!recipe)
		return 0;

	ret->folder = json_text_at(recipe, "folder") ?: "";
	ret->build = json_text_at(recipe, "build");
	ret->clean_env = json_is_true(json_object_get(recipe, "clean_env"));
	ret->stats_file = json_is_true(json_object_get(recipe, "stats"));
	arena_keep(arena, &ret->folder);
	arena_keep(arena, &ret->build);

	size_t i;
	const json_t *item;
	json_array_foreach(json_object_get(recipe, "driver"), i, item) {
		const char *word = json_string_value(item) ?: "";
		arena_keep(arena, &word);
		string_list_add(&ret->driver, word);
	}
	return 1;
}
