/* run.h: one measurement of one test, as it is passed to a sink, stored and exchanged. All of it is plain
 * data, and every pointer is borrowed from whoever hands the run over. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/arena.h"
#include "util/diag.h"
#include "util/number.h"

#define DEFAULT_ENV "local"
#define DEFAULT_WAY "normal"
#define DEFAULT_LABEL "work"

enum {
	NAME_MAX_BYTES = 4096
};

/* Which revision was measured. */
struct revision {
	const char *commit;  /* a full object name or, outside git, a label */
	const char *tree;    /* NULL if unknown */
	const char *changes; /* a fingerprint of the modified tracked files; NULL if there are none */
};

/* Any field is NULL if unknown. */
struct machine {
	const char *cpu; /* the model name */
	const char *kernel;
	const char
		*conditions; /* the counter's version and the other conditions, as conditions.h spells them */
};

/* The numbers are stored: add at the end. */
enum reading_state {
	READING_COUNTED,
	READING_SCALED,      /* multiplexed, so an estimate */
	READING_UNMEASURED,  /* asked for, and the counter gave nothing usable */
	READING_UNAVAILABLE, /* a default event that the machine lacks: no series, only a remark in check */
};

/* What a run found for one metric. */
struct reading {
	const char *metric; /* PHASE/NAME */
	const char *unit;   /* NULL for a plain count, or if unknown */
	enum reading_state state;
	bool user_only;  /* narrowed to user space for lack of rights: not comparable with a full count */
	const char *why; /* when there are no samples: the cause and the remedy, in a sentence */
	const quantity *samples; /* one for each repeat; at least one if counted or scaled, else none */
	size_t n_samples;
};

static inline bool reading_has_samples(const struct reading *reading)
{
	return reading->state == READING_COUNTED || reading->state == READING_SCALED;
}

struct run {
	/* Tells this run from the others of its commit, env, test and way, in every store that it reaches.
	 * Random for a measurement; derived from the content for an import, which can then be repeated. */
	uint64_t id;
	struct revision revision;
	const char *env;
	const char *test;
	const char *way;
	int64_t time_ms;     /* since 1970 */
	const char *command; /* as a shell line; NULL if unknown */
	int status;          /* as a shell gives it: 128 + N after signal N, 124 after a timeout */
	bool failed;         /* not the expected status: the run is kept, but is part of no value */
	int attempt;         /* 0, or N for the Nth measurement made to confirm a failure of the run before */
	const char *counter; /* "perf", "native", "exact", "cachegrind"; NULL for numbers from elsewhere */
	struct machine machine;
	const struct reading *readings; /* distinct metrics */
	size_t n_readings;
};

/* Receives runs one by one; each is valid during the call only. A negative result stops the caller. */
struct run_sink {
	int (*take)(void *context, const struct run *run, struct diag *diag);
	void *context;
};

/* Whether its readings are of a compilation. A run without any is not. */
bool run_is_of_compilation(const struct run *run);

/* An id for a measurement. */
uint64_t run_new_id(void);

/* "counted", "scaled", "unmeasured" or "unavailable". */
const char *reading_state_name(enum reading_state state);

/* Returns 0, or -EINVAL for a name that reading_state_name() never gives. */
int reading_state_parse(const char *name, enum reading_state *ret);

/* Refuses an env, test, way, metric or label that is empty or too long. what says which it is. */
int name_check(const char *what, const char *name, struct diag *diag);

/* Makes the arena the owner of the texts that describe a run. The readings stay where they are. */
void run_keep_texts(struct run *run, struct arena *arena);
