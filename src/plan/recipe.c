/* recipe.c: recipes as memos. A memo holds the text of plan_to_text(). Release 0.1.0 wrote a JSON object
 * under the same key, and its members are named like the plan's fields. */
#include "plan/recipe.h"

#include "util/json.h"
#include "util/text.h"

static const char *memo_key(struct recipe_key key, struct arena *arena)
{
	return arena_printf(arena, "%s%srecipe\t%s\t%s", key.phase ?: "", key.phase ? " " : "", key.test,
			    key.way);
}

int recipe_save(struct store *store, struct recipe_key key, const struct plan *plan, struct diag *diag)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_FREE char *text = plan_to_text(plan, PLAN_RECIPE);
	const char *name = memo_key(key, &arena);
	const char *saved;

	/* As a rule it has not changed, and then no page of the store need be written for it. */
	TRY(store_get(store, name, &arena, &saved, diag));
	return text_equal(saved, text) ? 0 : store_set(store, name, text, diag);
}

static int read_json(const char *text, struct arena *arena, struct plan *ret, struct diag *diag)
{
	AUTO_JSON json_t *recipe = json_loads(text, 0, NULL);
	const char *name;
	const json_t *value;

	json_object_foreach(recipe, name, value) {
		for (size_t i = 0; i < (json_array_size(value) ?: 1); i++) {
			const char *word = json_string_value(json_array_get(value, i) ?: value);
			if (word || json_is_true(value))
				TRY(plan_set(ret, name, arena_strdup(arena, word ?: "1"), diag));
		}
	}
	return 0;
}

int recipe_load(struct store *store, struct recipe_key key, struct arena *arena, struct plan *ret,
		struct diag *diag)
{
	const char *text;
	TRY(store_get(store, memo_key(key, arena), arena, &text, diag));
	if (!text)
		return 0;
	TRY(*text == '{' ? read_json(text, arena, ret, diag) : plan_from_text(ret, text, arena, diag));
	return 1;
}
