/* amend.h: adds a paragraph to the message of the commit that is checked out. `accept` uses it to write an
 * allowance there. */
#pragma once

#include "git/git.h"

/* Gives HEAD's message with the paragraph added, for free(). paragraph ends with a newline, and goes last,
 * but before trailers such as Signed-off-by. */
int git_extend_message(const struct git *git, const char *paragraph, char **ret, struct diag *diag);

/* Replaces HEAD's message. Its tree, parents and author stay as they are, as do the index and files. */
int git_amend_message(const struct git *git, const char *message, struct diag *diag);
