/* project.h: where a verb works: its git repository, its store, and the revision that is checked out. Every
 * verb opens a project first, and a wrapped test pays for that, so git is asked as late and as little as
 * possible. */
#pragma once

#include "git/status.h"
#include "util/array.h"

struct project_options {
	const char *db;     /* --db or PERFWARD_DB */
	const char *commit; /* --commit or PERFWARD_COMMIT */
};

/* Start from a zeroed one, and do not move it once it is open. */
struct project {
	const struct git *git;    /* NULL outside git, and after project_revision() finds no commit yet */
	const char *root;         /* the top of the work tree, else the working directory; absolute */
	const char *store_path;   /* absolute; neither it nor its folder need exist */
	struct revision revision; /* filled by project_revision() */
	bool revision_is_given;   /* named by the user, so the work tree may hold something else */

	struct git repository;
	const char *given_commit;
	struct status_query query;
	struct arena arena;
};

/* Finds the repository and the store. Creates nothing, and usually starts no process. */
int project_open(struct project *project, const struct project_options *options, struct diag *diag);

/* Optional: sets git to work on project_revision()'s answer, so that the caller can do something else. */
int project_revision_start(struct project *project, struct diag *diag);

/* Fills project->revision, once. A full object name in the options is believed, and git is not called. */
int project_revision(struct project *project, struct diag *diag);

/* What a revision of the user's names: a commit or, outside git, a label. Call after project_revision(). */
int project_resolve(struct project *project, const char *rev, struct revision *ret, struct diag *diag);

/* The working directory from the project's root, as "" or "/sub". It is NULL outside git. */
const char *project_folder(struct project *project);

void project_close(struct project *project);
#define AUTO_PROJECT __attribute__((cleanup(project_close)))
