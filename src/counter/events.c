/* events.c: splits a list of events at the commas that are outside groups and raw terms. It keeps both the
 * single events, which name the metrics, and the terms to pass to perf, which keep groups together. */
#include "counter/events.h"

#include <string.h>

#include "counter/counter.h"
#include "util/text.h"

#define LIST_HINT "write events as for perf: instructions:u,{cycles,branches},cpu/event=0xc0/"

/* These modifiers say how a group is scheduled. The others say what each member counts. */
#define GROUP_MODIFIERS "DSWbe"

/* Cuts the next term off *rest, at a comma outside {group} and pmu/terms/. NULL if one is not closed. */
static char *cut_term(char **rest)
{
	char *term = *rest;
	char *end = term;
	int depth = 0;
	bool in_terms = false;
	/* The slash of a breakpoint, mem:0x1000/8, opens nothing. */
	bool is_breakpoint = text_after_prefix(term, "mem:");

	for (; *end && (*end != ',' || depth > 0 || in_terms); end++) {
		depth += (*end == '{') - (*end == '}');
		in_terms ^= *end == '/' && depth == 0 && !is_breakpoint;
	}
	*rest = *end ? end + 1 : NULL;
	*end = '\0';
	return depth != 0 || in_terms ? NULL : text_trim(term);
}

/* Returns 1 if the event is new. */
static int add_event(struct event_list *list, struct event event, struct diag *diag)
{
	ARRAY_FOREACH(known, &list->events) {
		if (text_equal(known->name, event.name)) {
			known->optional &= event.optional;
			return 0;
		}
	}
	if (list->events.count == EVENTS_MAX)
		return diag_fail(diag, -EINVAL, NULL, "more than %d events", EVENTS_MAX);
	ARRAY_PUSH(&list->events, event);
	return 1;
}

static int refuse(struct diag *diag)
{
	return diag_fail(diag, -EINVAL, LIST_HINT, "an event is empty, or a '{' or '/' is not closed");
}

static void keep_letters(char *text, bool of_group)
{
	char *kept = text;
	for (; *text; text++)
		if ((strchr(GROUP_MODIFIERS, *text) != NULL) == of_group)
			*kept++ = *text;
	*kept = '\0';
}

/* perf leaves a group's modifiers out of the names that it prints, so they are moved onto the members. */
static int add_group(struct event_list *list, char *term, bool optional, struct diag *diag)
{
	char *rest = strchr(term, '{') + 1;
	char *closing = strrchr(term, '}');
	if (closing < rest || (closing[1] && closing[1] != ':'))
		return refuse(diag);
	char *of_members = closing + (closing[1] ? 2 : 1);
	char *of_group = arena_strdup(&list->arena, of_members);
	keep_letters(of_members, false);
	keep_letters(of_group, true);
	*closing = '\0';

	const char *members = "";
	while (rest) {
		const char *member = cut_term(&rest);
		if (!member || !*member || strpbrk(member, "{}"))
			return refuse(diag);
		const char *colon = *of_members && !strpbrk(member, ":/") ? ":" : "";
		const char *name = arena_printf(&list->arena, "%s%s%s", member, colon, of_members);
		int added =
			add_event(list, (struct event){ name, (int)list->terms.count + 1, optional }, diag);
		TRY(added);
		if (added)
			members = arena_printf(&list->arena, "%s,%s", members, name);
	}
	if (!*members)
		return 0;
	const char *group =
		arena_printf(&list->arena, "{%s}%s%s", members + 1, *of_group ? ":" : "", of_group);
	string_list_add(&list->terms, group);
	return 0;
}

static int add_term(struct event_list *list, char *term, bool optional, struct diag *diag)
{
	if (!term || !*term)
		return refuse(diag);
	if (strchr(term, '{'))
		return add_group(list, term, optional, diag);

	int added = add_event(list, (struct event){ .name = term, .optional = optional }, diag);
	if (added > 0)
		string_list_add(&list->terms, term);
	return added < 0 ? added : 0;
}

int event_list_add(struct event_list *list, const char *text, bool optional, struct diag *diag)
{
	char *rest = arena_strdup(&list->arena, text);

	while (rest) {
		int result = add_term(list, cut_term(&rest), optional, diag);
		if (result < 0) {
			diag_prefix(diag, "events '%.200s'", text);
			return result;
		}
	}
	return 0;
}

void event_list_remove(struct event_list *list, size_t index)
{
	struct event *events = list->events.items;
	const struct event gone = events[index];
	const char *members = "";
	size_t term = 0;

	/* The events are in the order of their terms. */
	for (size_t i = 1; i <= index; i++)
		term += !events[i].group || events[i].group != events[i - 1].group;
	memmove(events + index, events + index + 1, (--list->events.count - index) * sizeof(*events));
	ARRAY_FOREACH(event, &list->events)
		if (gone.group && event->group == gone.group)
			members = arena_printf(&list->arena, "%s,%s", members, event->name);

	const char **terms = list->terms.items + term;
	if (*members)
		*terms = arena_printf(&list->arena, "{%s%s", members + 1, strrchr(*terms, '}'));
	else
		memmove(terms, terms + 1, (list->terms.count-- - term) * sizeof(*terms));
}

void event_list_free(struct event_list *list)
{
	array_free(&list->events);
	array_free(&list->terms);
	arena_free(&list->arena);
}

bool event_counts_user_space(const char *name, const char *event)
{
	const char *modifiers = text_after_prefix(name, event);
	if (!modifiers || *modifiers++ != ':')
		return text_equal(name, event);
	return !modifiers[strspn(modifiers, "ukhpP")] &&
	       (strchr(modifiers, 'u') || !strpbrk(modifiers, "kh"));
}

bool event_is_instructions(const char *name)
{
	return event_counts_user_space(name, "instructions") ||
	       (text_after_prefix(name, "instructions:") && counter_of_metric(name));
}

bool event_is_narrowed(const char *name, const char *printed)
{
	const char *added = text_after_prefix(printed, name);
	return text_equal(added, ":u") || (text_equal(added, "u") && strpbrk(name, ":/"));
}
