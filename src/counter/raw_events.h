/* raw_events.h: tells which raw events a PMU lacks. The kernel opens any number as a raw event, and one that
 * the PMU does not have just stays at zero. Only Arm's PMUs say which of their common events they have, and
 * the kernel lists those as files. */
#pragma once

#include "util/arena.h"

#define RAW_EVENT_LACKING_WHY "the CPU's PMU does not have this event"

/* Whether the event is rNNN or PMU/event=NNN/, with any modifiers. */
bool raw_event_is_raw(const char *event);

/* Whether the event is a raw one that the PMU surely lacks. listed is the text of the files that
 * ARM_EVENT_FILES matches on that machine, one after another. */
bool raw_event_is_lacking(const char *event, const char *listed);

/* That text for this machine. It is empty on any other CPU. */
const char *raw_events_list(struct arena *arena);
