/* mappings.h: has the kernel list the files that a command and its children map as code: their programs and
 * libraries. It serves the counters that do not see those themselves, and needs no PMU. */
#pragma once

#include "counter/counter.h"

/* A zeroed one lists nothing. */
struct mappings {
	ARRAY(void *) rings; /* one for each CPU, as the kernel has none that children share */
};

/* Starts the listing at the exec of a child that is held. Where the kernel refuses, there is none. */
void mappings_attach(struct mappings *mappings, pid_t child);

/* Adds what was mapped so far, as counter_kind.list_files does. A ring holds the mappings of some 150
 * processes, and drops later ones. */
void mappings_list(const struct mappings *mappings, struct keyset *files);

void mappings_close(struct mappings *mappings);
