/* amend.h: adds a paragraph to the message of the commit that is checked out. `accept` uses it to write an
 * allowance there. */
#pragma once

#include "git/git.h"

/* paragraph ends with a newline, and goes last, but before trailers such as Signed-off-by. The commit's tree,
 * parents and author stay as they are, and so do the index and the files. */
int git_amend_message(const struct git *git, const char *paragraph, struct diag *diag);
