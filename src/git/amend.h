/* amend.h: adds a paragraph to the message of the commit that is checked out. `accept` uses it to write an
 * allowance there. */
#pragma once

#include "git/git.h"

/* Gives HEAD's message without the blanks around it, for free(). */
int git_head_message(const struct git *git, char **ret, struct diag *diag);

/* Gives such a message with the paragraph added, for free(). paragraph ends with a newline, and goes last,
 * but before trailers such as Signed-off-by. */
char *git_extend_message(const char *message, const char *paragraph);

/* Replaces HEAD's message. Its tree, parents and author stay as they are, as do the index and files. */
int git_amend_message(const struct git *git, const char *message, struct diag *diag);
