/* workers.h: a harness may hand its cases to workers, which are processes that run at once. A counter sees a
 * whole process tree, so each worker needs a wrapper of its own. The test's wrapper stands to those as gate
 * does to it: it leaves a plan in a spool, and takes their runs from there. */
#pragma once

#include "cases/cases.h"

/* Tells a hook the words to put before the command of each worker, as a shell line. */
#define WORKER_VARIABLE "PERFWARD_CASE_WORKER"

/* As cases_measure(). The sink also gets the runs of the cases that any workers have reported. */
int workers_measure(const struct run_request *request, struct run_end *end, struct cases_report *report,
		    struct diag *diag);

/* In a worker's wrapper. Turns a request for the worker's command, with the plan from the spool, into one
 * whose runs are those of the test. */
void workers_join(struct run_request *request, struct plan *plan);
