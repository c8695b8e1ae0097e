/* dumps.h: the helper process that serves a run under callgrind. It moves each dump out of the way of the
 * next. For a case it also has every process dump its costs where the case starts and where it stops, and
 * sets aside what lies outside. A harness's start-up can be thousands of times as large as the case, and
 * would drown it. */
#pragma once

#include "explain/costs.h"

/* Starts the name of a dump that holds nothing of the case. */
#define DUMP_OUTSIDE "outside"

/* program is Valgrind. For a case, this adds to the prefix and sets profiling->listener. */
int dumps_start_helper(struct profiling *profiling, const char *program, struct diag *diag);

/* Once the helper has ended: whether the command has marked a case, and its dumps were cut at every mark. */
bool dumps_are_sorted(struct profiling *profiling);
