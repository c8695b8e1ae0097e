/* file.h: reads whole files, makes and removes folders and private scratch space, and writes output files
 * that appear whole or not at all. Every error names the path. */
#pragma once

#include <stddef.h>
#include <stdio.h>

#include "util/diag.h"

/* These read all into a NUL-terminated block for free(). -EFBIG past limit bytes. ret_size may be NULL. */
int file_read_fd(int fd, const char *name, size_t limit, char **ret, size_t *ret_size, struct diag *diag);
int file_read(const char *path, size_t limit, char **ret, size_t *ret_size, struct diag *diag);

/* Writes all of bytes. Returns 0 or a negative errno. */
int file_write_all(int fd, const void *bytes, size_t size);

/* Closes *stream, sets it to NULL, and fails if any write to it did. */
int file_close(FILE **stream, const char *name, struct diag *diag);

/* Creates a folder and its parents. */
int file_make_dirs(const char *path, struct diag *diag);

/* Creates the folder that is to hold path. */
int file_make_parents(const char *path, struct diag *diag);

/* Creates a folder under TMPDIR that only the user can enter, and gives its absolute path. */
int file_make_scratch(char **ret_path, struct diag *diag);

/* The same, but the folder's name is shortened as far as possible towards a path of that length. */
int file_make_short_scratch(size_t length, char **ret_path, struct diag *diag);

/* Removes the tree at *path, if any, as far as it can and without following links. Then frees the name. */
void file_remove_scratch(char **path);
#define AUTO_SCRATCH __attribute__((cleanup(file_remove_scratch)))

/* The absolute path of the running perfward, for free(). */
int file_own_path(char **ret, struct diag *diag);

/* Looks for a file that comes with perfward at each of the places, which are relative to the folder of the
 * running perfward. Gives its path without links, for free(), or NULL if it is at none. */
int file_find_own_part(const char *const *places, char **ret, struct diag *diag);

/* A file that appears whole or not at all. "-" is stdout; devices, pipes and links are written in place. */
struct output {
	FILE *stream;
	const char *path;
	char *temporary;
};

int output_open(struct output *output, const char *path, struct diag *diag);
int output_commit(struct output *output, struct diag *diag);

/* Drops what was not committed. Safe on a zeroed output. */
void output_discard(struct output *output);
#define AUTO_OUTPUT __attribute__((cleanup(output_discard)))
