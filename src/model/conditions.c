/* conditions.c: the entries of a text are sorted, so two texts are compared by walking through both at once,
 * and nothing is parsed beforehand. Anyone who can push may have written a text, so none is trusted to be
 * well formed. */
#include "model/conditions.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#include "util/cleanup.h"
#include "util/hash.h"
#include "util/text.h"

enum {
	MOST_DESCRIBED = 4,
	MOST_NAMED = 3,
	NUMBER_MOST_DIGITS = 9,
};

bool scopes_match(struct scope a, struct scope b)
{
	return (!a.project || !b.project || text_equal(a.project, b.project)) &&
	       (!a.source || !b.source || text_equal(a.source, b.source));
}

struct scope conditions_scope(const char *text, struct arena *arena)
{
	return (struct scope){ conditions_get(text, TAG_PROJECT, arena),
			       conditions_get(text, TAG_SOURCE, arena) };
}

const struct conditions *conditions_keep(const char *counter, const struct machine *machine,
					 struct arena *arena)
{
	struct conditions kept = {
		counter,
		*machine,
		conditions_scope(machine->conditions, arena),
	};
	arena_keep(arena, &kept.counter);
	arena_keep(arena, &kept.machine.cpu);
	arena_keep(arena, &kept.machine.kernel);
	arena_keep(arena, &kept.machine.conditions);
	return arena_copy(arena, &kept, 1, sizeof(kept));
}

/* One entry of a text. Neither part ends in a NUL. */
struct entry {
	const char *name, *value;
	size_t name_size, value_size;
};

/* Moves on from an entry, or from one whose value is a whole text. Returns false at the end. */
static bool next_entry(struct entry *entry)
{
	const char *end = entry->value ? strchr(entry->value, '|') : NULL;
	if (!end)
		return false;
	entry->name = end + 1;
	entry->name_size = strcspn(entry->name, "=|");
	entry->value = entry->name + entry->name_size + (entry->name[entry->name_size] == '=');
	entry->value_size = strcspn(entry->value, "|");
	return true;
}

static bool is_named(const struct entry *entry, const char *name)
{
	return entry->name_size == strlen(name) && memcmp(entry->name, name, entry->name_size) == 0;
}

void conditions_add(string_list *entries, struct arena *arena, const char *name, const char *value)
{
	if (!value)
		return;
	char *entry = arena_printf(arena, "%s=%s", name, value);
	for (char *at = entry; *at; at++)
		if ((unsigned char)*at < ' ' || *at == '|' || (*at == '=' && at < entry + strlen(name)))
			*at = '?';
	string_list_add(entries, entry);
}

const char *conditions_join(const char *text, const string_list *entries, struct arena *arena)
{
	AUTO_ARRAY string_list all = { 0 };
	AUTO_TEXT_BUFFER struct text_buffer joined = { 0 };
	FILE *out = text_buffer_open(&joined);

	for (struct entry entry = { .value = text }; next_entry(&entry);)
		string_list_add(&all, arena_strndup(arena, entry.name, strcspn(entry.name, "|")));
	ARRAY_FOREACH(entry, entries)
		string_list_add(&all, *entry);
	string_list_sort(&all);

	fputs(conditions_version(text, arena) ?: "", out);
	ARRAY_FOREACH(entry, &all) {
		size_t to_value = strcspn(*entry, "=") + 1;
		if (entry == all.items || strncmp(entry[-1], *entry, to_value) != 0)
			fprintf(out, "|%s", *entry);
		else if (!text_equal(entry[-1], *entry))
			fprintf(out, ", %s", *entry + to_value);
	}
	return arena_strdup(arena, text_buffer_flush(&joined));
}

const char *conditions_with(const char *text, const char *name, const char *value, struct arena *arena)
{
	AUTO_ARRAY string_list entries = { 0 };
	conditions_add(&entries, arena, name, value);
	return value ? conditions_join(text, &entries, arena) : text;
}

static bool find_entry(const char *text, const char *name, struct entry *ret)
{
	for (*ret = (struct entry){ .value = text }; next_entry(ret);)
		if (is_named(ret, name))
			return true;
	return false;
}

const char *conditions_get(const char *text, const char *name, struct arena *arena)
{
	struct entry entry;
	return find_entry(text, name, &entry) ? arena_strndup(arena, entry.value, entry.value_size) : NULL;
}

bool conditions_have(const char *text, const char *name)
{
	return find_entry(text, name, &(struct entry){ 0 });
}

bool conditions_are_steady(const char *text, const char **ret_except, struct arena *arena)
{
	const char *value = conditions_get(text, CONDITION_STEADY, arena);
	*ret_except = value ? text_after_prefix(value, "except ") : NULL;
	return *ret_except || text_equal(value, "yes");
}

const char *conditions_without(const char *text, const char *name, struct arena *arena)
{
	struct entry entry;
	if (!find_entry(text, name, &entry))
		return text;
	return arena_printf(arena, "%.*s%s", (int)(entry.name - 1 - text), text,
			    entry.value + entry.value_size);
}

/* 0 unless the entry is a positive number. */
static quantity find_number(const char *text, const char *name)
{
	char digits[NUMBER_TEXT_MAX];
	struct entry entry;
	quantity number;

	if (!find_entry(text, name, &entry))
		return 0;
	snprintf(digits, sizeof(digits), "%.*s", (int)entry.value_size, entry.value);
	return number_parse(digits, &number) >= 0 && number > 0 ? number : 0;
}

struct case_scale conditions_scale(const char *text)
{
	return (struct case_scale){ find_number(text, TAG_SLACK), find_number(text, TAG_ITERATIONS) };
}

bool conditions_share_company(const struct conditions *a, const struct conditions *b)
{
	struct entry of_a, of_b;
	if (a == b)
		return true;
	bool a_has_one = find_entry(conditions_text(a), TAG_COMPANY, &of_a);
	if (!find_entry(conditions_text(b), TAG_COMPANY, &of_b))
		return !a_has_one;
	return a_has_one && of_a.value_size == of_b.value_size &&
	       memcmp(of_a.value, of_b.value, of_a.value_size) == 0;
}

const char *conditions_version(const char *text, struct arena *arena)
{
	const char *entries = conditions_entries(text);
	size_t size = entries ? (size_t)(entries - 1 - text) : strlen(text ?: "");
	return size > 0 ? arena_strndup(arena, text, size) : NULL;
}

const char *conditions_entries(const char *text)
{
	const char *end = text ? strchr(text, '|') : NULL;
	return end && end[1] ? end + 1 : NULL;
}

const char *conditions_fingerprint(const char *text, struct arena *arena)
{
	uint64_t hash = HASH_START;
	for (struct entry entry = { .value = text }; next_entry(&entry);)
		if (*entry.name != '#' || is_named(&entry, TAG_DEFINITION) || is_named(&entry, TAG_COMMANDS))
			hash = hash_bytes(hash, entry.name - 1, strcspn(entry.name, "|") + 1);
	return arena_printf(arena, "%016" PRIx64, hash);
}

/* The hash is stirred once more, so that all its input reaches the bits that are shown. */
static const char *short_fingerprint(uint64_t hash, struct arena *arena)
{
	return arena_printf(arena, "<%06" PRIx64 ">", hash_bytes(hash, &hash, sizeof(hash)) >> 40);
}

const char *conditions_disguise(const char *value, struct arena *arena)
{
	bool is_number = strlen(value) <= NUMBER_MOST_DIGITS && !value[strspn(value, "0123456789.")];
	return is_number || *value == '-' ? value : short_fingerprint(hash_text(HASH_START, value), arena);
}

const char *conditions_of_settings(string_list *settings, struct arena *arena)
{
	const char *text = NULL;
	string_list_sort(settings);
	ARRAY_FOREACH(setting, settings)
		text = text ? arena_printf(arena, "%s, %s", text, *setting) : *setting;
	return text ?: CONDITION_NONE;
}

const char *conditions_of_variables(const char *const *variables, const char *const *names, const char *root,
				    struct arena *arena)
{
	AUTO_ARRAY string_list settings = { 0 };
	for (; variables && *variables; variables++) {
		const char *equals = strchr(*variables, '=');
		for (const char *const *name = names; equals && equals[1] && *name; name++) {
			size_t length = strcspn(*name, "*");
			if (strncmp(*variables, *name, length) == 0 &&
			    ((*name)[length] || *variables + length == equals))
				string_list_add(&settings, arena_replace(arena, *variables, root ?: "", "."));
		}
	}
	return conditions_of_settings(&settings, arena);
}

const char *conditions_summarise(const string_list *names, uint64_t hash, struct arena *arena)
{
	const char *text = "";
	for (size_t i = 0; i < MIN(names->count, MOST_NAMED); i++)
		text = arena_printf(arena, "%s%s%s", text, i > 0 ? ", " : "", names->items[i]);
	if (names->count > MOST_NAMED)
		text = arena_printf(arena, "%s and %zu more", text, names->count - MOST_NAMED);
	return names->count > 0 ? arena_printf(arena, "%s %s", text, short_fingerprint(hash, arena))
				: CONDITION_NONE;
}

bool conditions_are_beside(const struct conditions *before, const struct conditions *after)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *beside = conditions_get(conditions_text(before), TAG_BESIDE, &arena);
	return beside && after &&
	       text_equal(beside, conditions_fingerprint(after->machine.conditions, &arena));
}

typedef ARRAY(struct difference) difference_list;

static void compare_fields(difference_list *found, struct difference field)
{
	if (field.before && field.after && !text_equal(field.before, field.after))
		ARRAY_PUSH(found, field);
}

/* NULL for a run that has recorded no conditions. */
static const char *steadiness_of(const char *text, struct arena *arena)
{
	return conditions_get(text, CONDITION_STEADY, arena) ?: conditions_entries(text) ? "no" : NULL;
}

/* Without with_surroundings, the cores and clean-env are passed over. */
static void compare_entries(const char *before, const char *after, bool with_surroundings,
			    difference_list *found, struct arena *arena)
{
	struct entry a = { .value = before }, b = { .value = after };
	for (bool more = next_entry(&a) && next_entry(&b); more;) {
		int order = strncmp(a.name, b.name, MIN(a.name_size, b.name_size) + 1);
		bool counts = *a.name != '#' && !is_named(&a, CONDITION_STEADY) &&
			      (with_surroundings ||
			       !(is_named(&a, CONDITION_CORES) || is_named(&a, CONDITION_CLEAN_ENV)));
		if (order == 0 && counts &&
		    (a.value_size != b.value_size || memcmp(a.value, b.value, a.value_size) != 0))
			ARRAY_PUSH(found,
				   ((struct difference){ arena_strndup(arena, a.name, a.name_size),
							 arena_strndup(arena, a.value, a.value_size),
							 arena_strndup(arena, b.value, b.value_size) }));
		more = (order > 0 || next_entry(&a)) && (order < 0 || next_entry(&b));
	}
}

/* These two ask the kernel for the same events, so it is the kernel that counts. */
static bool asks_the_kernel(const char *counter)
{
	return text_equal(counter, "perf") || text_equal(counter, "native");
}

struct differences conditions_compare(const struct conditions *before, const struct conditions *after,
				      enum sensitivity sensitivity, struct arena *arena)
{
	AUTO_ARRAY difference_list found = { 0 };
	if (!before || !after || before == after)
		return (struct differences){ 0 };

	const struct machine *a = &before->machine, *b = &after->machine;
	bool count_alike = !text_equal(before->counter, after->counter) && asks_the_kernel(before->counter) &&
			   asks_the_kernel(after->counter);
	if (sensitivity >= SENSITIVE_TO_COUNTING && !count_alike)
		compare_fields(&found,
			       (struct difference){ CONDITION_COUNTER, before->counter, after->counter });
	if (sensitivity >= SENSITIVE_TO_COUNTING && !count_alike && found.count == 0)
		compare_fields(&found, (struct difference){ "counter's version",
							    conditions_version(a->conditions, arena),
							    conditions_version(b->conditions, arena) });
	if (sensitivity >= SENSITIVE_TO_CPU)
		compare_fields(&found, (struct difference){ CONDITION_CPU, a->cpu, b->cpu });
	if (sensitivity >= SENSITIVE_TO_KERNEL)
		compare_fields(&found, (struct difference){ "kernel", a->kernel, b->kernel });

	/* --steady sets the cores and cleans the variables, so those need not be named beside it. */
	size_t n_others = found.count;
	if (sensitivity >= SENSITIVE_TO_COUNTING)
		compare_fields(&found,
			       (struct difference){ CONDITION_STEADY, steadiness_of(a->conditions, arena),
						    steadiness_of(b->conditions, arena) });
	size_t n_fields = found.count;
	compare_entries(a->conditions, b->conditions,
			sensitivity >= SENSITIVE_TO_COUNTING && n_fields == n_others, &found, arena);
	if (found.count > n_fields && conditions_are_beside(before, after))
		found.count = n_fields;
	if (found.count == 0)
		return (struct differences){ 0 };
	ARRAY_FOREACH(difference, &found) {
		arena_keep(arena, &difference->before);
		arena_keep(arena, &difference->after);
	}
	return (struct differences){ arena_copy(arena, found.items, found.count, sizeof(*found.items)),
				     found.count };
}

bool conditions_are_alike(const struct conditions *before, const struct conditions *after,
			  enum sensitivity sensitivity)
{
	if (before == after)
		return true;
	AUTO_ARENA struct arena arena = { 0 };
	return conditions_compare(before, after, sensitivity, &arena).count == 0;
}

/* Of a list of settings such as "buildtype=debug, b_lto=false", those that the other list lacks. */
static const char *without_shared_settings(const char *list, const char *other, struct arena *arena)
{
	AUTO_FREE char *padded = text_printf(", %s, ", other);
	const char *kept = NULL;

	if (!strchr(list, '='))
		return list;
	for (const char *item = list, *end; item; item = *end ? end + strlen(", ") : NULL) {
		end = strstr(item, ", ") ?: strchr(item, '\0');
		AUTO_FREE char *setting = text_printf(", %.*s, ", (int)(end - item), item);
		if (!strstr(padded, setting))
			kept = arena_printf(arena, "%s%s%.*s", kept ?: "", kept ? ", " : "",
					    (int)(end - item), item);
	}
	return kept ?: "unset";
}

const char *differences_describe(struct differences differences, struct arena *arena)
{
	const char *text = "";
	for (size_t i = 0; i < MIN(differences.count, MOST_DESCRIBED); i++) {
		const struct difference *one = &differences.items[i];
		text = arena_printf(arena, "%s%s%s from '%.200s' to '%.200s'", text, i > 0 ? "; " : "",
				    one->name, without_shared_settings(one->before, one->after, arena),
				    without_shared_settings(one->after, one->before, arena));
	}
	if (differences.count > MOST_DESCRIBED)
		return arena_printf(arena, "%s; and %zu more", text, differences.count - MOST_DESCRIBED);
	return text;
}
