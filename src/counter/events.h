/* events.h: the list of events that a run is to count, written as for perf's -e. Every counter takes its
 * request in this form. */
#pragma once

#include "util/arena.h"
#include "util/array.h"

#define EVENTS_DEFAULT "instructions:u,task-clock,page-faults"
#define EVENTS_OF_GHC_PERF "cycles,instructions,cache-misses,branches,branch-misses"

enum {
	EVENTS_MAX = 256
};

struct event {
	const char *name; /* as the user asked for it; a member of a group also has the group's modifiers */
	int group;        /* the same number over 0 for the members of one {group} */
	bool optional;    /* a default: left out where the machine lacks it */
};

/* A zeroed list is empty. */
struct event_list {
	ARRAY(struct event) events; /* distinct names */
	string_list terms;          /* events and whole groups, each an argument for perf's -e */
	struct arena arena;
};

/* Adds the events of "a,{b,c}:u,pmu/x=1,y=2/". Whether they exist is for the counter to say. */
int event_list_add(struct event_list *list, const char *text, bool optional, struct diag *diag);

/* Takes an event out of the list, and out of its group. */
void event_list_remove(struct event_list *list, size_t index);

void event_list_free(struct event_list *list);
#define AUTO_EVENTS __attribute__((cleanup(event_list_free)))

/* Whether name is that plain event, with no modifier that leaves out user space. */
bool event_counts_user_space(const char *name, const char *event);

/* The same for "instructions", or else whether it is a counter's own metric for them. */
bool event_is_instructions(const char *name);

/* Whether printed is name with the "u" that perf adds for lack of rights. */
bool event_is_narrowed(const char *name, const char *printed);
