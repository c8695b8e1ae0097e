/* regroup.h: finds the tests that were measured as a whole at their baseline and case by case here, or the
 * reverse. That is another way of measuring the same test, so nothing of it has gone missing. */
#pragma once

#include "baseline/baseline.h"

/* Works on the comparisons of one env, which are the last of the list: those of the judged revision from
 * first on, and then those that only the nearest measured candidate has. It drops the latter where the test
 * is now measured in the other way, and sets is_regrouped in those that have taken their place. */
void regroup_tests(comparison_list *list, size_t first, size_t first_missing);
