/* costs.h: what a run keeps for the costs beside instructions. The exact counter gives them with each repeat.
 * Under any other counter, the command runs once more after its repeats, under the exact one. */
#pragma once

#include "counter/counter.h"

#define ONE_EXECUTION "with --counter exact, it runs only once"

struct job;
struct readings;
struct repeat;

/* The system calls of one repeat. */
struct repeat_calls {
	quantity total;
	const char *by_name;
};
typedef ARRAY(struct repeat_calls) repeat_calls_list;

/* Start from a zeroed one. */
struct run_costs {
	repeat_calls_list calls;
	const char *version; /* of the exact counter, if it has made the extra execution */

	/* What the command's streams were before its first repeat, if there is to be an extra execution. */
	enum {
		INPUT_CLOSED,
		INPUT_FILE,    /* can be read again, from input_offset on */
		INPUT_STREAM,  /* cannot, so it matters whether the command has read any */
		INPUT_UNKNOWN, /* the same, but there is no telling whether it has */
	} input;
	off_t input_offset;
	int watch_fd;   /* for a stream: readable once something has been read from it */
	int waiting_fd; /* for a stream in which so many bytes were waiting: the stream itself, else -1 */
	int n_waiting;
	bool discards[3]; /* whether each of the two outputs goes to a device such as /dev/null */
};

/* Moves the costs that the events name into the request, and adds those of --costs. */
void run_costs_take_request(bool all, struct event_list *events, struct counter_request *request);

/* Call it before the first repeat, once the job has its counter. */
void job_prepare_costs(struct job *job);

/* Keeps the system calls of a repeat, if its counter has named them. */
void job_note_costs(struct job *job, const struct repeat *repeat);

/* After the last repeat: makes the extra execution if one is needed, and adds its readings. */
int job_finish_costs(struct job *job, struct diag *diag);

/* Whether the extra execution has counted far fewer instructions than the first repeat of these readings. A
 * test that finds its work done, as make does, would show none of its costs. Only a PMU can tell. */
bool run_costs_show_far_less(const struct readings *readings, const struct count *instructions,
			     quantity iterations);

/* The calls of the repeat that gives a run its value, or NULL if there are none. */
const char *run_costs_typical_calls(const repeat_calls_list *calls, struct arena *arena);

/* Adds the system calls, and the version of what counted them, to the run's conditions. */
void job_describe_costs(struct job *job);

void run_costs_free(struct run_costs *costs);

/* The state of the costs where the extra execution gives none. That fails no gate if --full only implies
 * them. */
enum reading_state job_state_without_costs(const struct job *job);
