/* accept.h: records that what fails is meant: in the message of HEAD, in a file under perf-allow/ or, outside
 * git, by pinning the values. */
#pragma once

#include "config/project.h"
/* Adds an allowance to the message of HEAD, which must be project->revision without modified files, and gives
 * the amended commit the runs of the old one. The commit's name lives as long as the project. */
int accept_amend(struct project *project, const char *allowance, const char **ret_commit, struct diag *diag);

/* Writes an allowance to a new file under perf-allow/. Its path, from the top of the work tree, lives as long
 * as the project. */
int accept_file(struct project *project, const char *allowance, const char **ret_path, struct diag *diag);

/* Outside git: makes the values of project->revision the baseline, and gives their number. */
int accept_pin(struct project *project, size_t *ret_count, struct diag *diag);
