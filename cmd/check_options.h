/* check_options.h: the tables of options that the verbs which judge have in common. A verb lists those that
 * it takes among its groups. */
#pragma once

#include "config/config.h"
#include "judge/check.h"
#include "verb.h"

/* Each fills a struct check_options, and holds the one before it. */
extern const struct option_spec policy_option_specs[];  /* --window, --ignore and --strict */
extern const struct option_spec verdict_option_specs[]; /* and --allow-file */
extern const struct option_spec check_option_specs[];   /* and the baseline and the drift */

/* Fills a struct check_selection: --env and --way, for the verbs that do not measure. */
extern const struct option_spec selection_option_specs[];

/* Fills a struct check_outputs: --format, --output and --verbose. */
extern const struct option_spec output_option_specs[];
