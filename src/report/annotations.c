/* annotations.c: a test can have a cause in one place for its instructions and in another for its heap, so it
 * may have a part in several annotations. */
#include "report/annotations.h"

#include "report/paragraph.h"
#include "util/keyset.h"
#include "util/text.h"

/* Adds an annotation that tells of the entry, with one of its series in the lead. */
static struct annotation *add(annotation_list *annotations, const struct outline_entry *entry,
			      const struct result *lead)
{
	struct annotation annotation = { .entry.lead.result = lead, .place = blame_placed(lead) };
	const struct result *result;

	annotation.entry.explained = blame_main(lead) ? lead : entry->explained;
	for (size_t i = 0; (result = outline_series(entry, i)); i++)
		if (result != lead)
			ARRAY_PUSH(&annotation.entry.others, result);
	ARRAY_PUSH(annotations, annotation);
	return &annotations->items[annotations->count - 1];
}

static bool are_of_one_test(const struct series *a, const struct series *b)
{
	return text_equal(a->test, b->test) && text_equal(a->way, b->way) && text_equal(a->env, b->env);
}

static void join(struct outline_entry *entry, const struct result *result)
{
	const struct result *last =
		entry->alike.count ? entry->alike.items[entry->alike.count - 1] : entry->lead.result;
	if (!are_of_one_test(&last->series, &result->series))
		ARRAY_PUSH(&entry->alike, result);
}

/* Returns whether any of the entry's failures has a place. */
static bool place_entry(annotation_list *annotations, struct keyset *places,
			const struct outline_entry *entry)
{
	bool is_placed = false;
	const struct result *result;

	for (size_t i = 0; (result = outline_series(entry, i)); i++) {
		const struct cause *place = result->pass ? NULL : blame_placed(result);
		if (!place)
			continue;
		AUTO_FREE char *key = text_printf("%s\n%d\n%s", place->file, place->line, place->function);
		size_t index;
		if (keyset_add(places, key, &index))
			add(annotations, entry, result);
		else
			join(&annotations->items[index].entry, result);
		is_placed = true;
	}
	return is_placed;
}

void annotations_make(annotation_list *annotations, const struct outline *outline)
{
	AUTO_KEYSET struct keyset places = { 0 };
	AUTO_ARRAY ARRAY(const struct outline_entry *) unplaced = { 0 };

	for (size_t i = 0; i < outline->failed; i++)
		if (!place_entry(annotations, &places, &outline->entries.items[i]))
			ARRAY_PUSH(&unplaced, &outline->entries.items[i]);
	ARRAY_FOREACH(entry, &unplaced)
		add(annotations, *entry, (*entry)->lead.result);
}

void annotation_add_lines(struct wording *wording, const struct outline_entry *entry)
{
	const struct result *lead = entry->lead.result;
	char change[HUMAN_TEXT_MAX];

	words_add(&wording->lines, &wording->arena, "%s %s", wording_name(wording, lead),
		  wording_change(change, lead));
	paragraph_add(wording, &pen_plain, entry, false);
}

void annotations_free(annotation_list *annotations)
{
	ARRAY_FOREACH(annotation, annotations) {
		array_free(&annotation->entry.others);
		array_free(&annotation->entry.alike);
	}
	array_free(annotations);
}
