/* target_options.h: the options that say on which machine to measure, and which processes or CPUs. run,
 * profile and watch share them. */
#pragma once

#include "verb.h"

/* Fill a struct target_options: all but --perf, and --perf for the verbs that have none of their own. */
extern const struct option_spec target_option_specs[];
extern const struct option_spec target_perf_option_specs[];

/* Fills a struct target_scope. */
extern const struct option_spec target_scope_option_specs[];
