/* identity.h: tells one version of a program, library or other file from another, without reading more of it
 * than is needed. */
#pragma once

#include "util/arena.h"

/* "libz.so.1.2.13 4f1c09aa72b3": the name that the path resolves to, and the start of the file's build id or,
 * without one, of a hash of its size and its first 16 MiB. NULL if it cannot be read. */
const char *identity_of_file(const char *path, struct arena *arena);

/* "a.in, b.in, c.in and 2 more <1f3a9c>", where the hash covers the names and contents of all. The names are
 * paths from root, and it sorts them. */
const char *identity_of_files(const char *root, string_list *names, struct arena *arena);

/* What the compilers that made an ELF file have written into it; NULL if nothing. */
const char *identity_of_makers(const char *path, struct arena *arena);

/* A file's name without its version, under which two versions are compared: "libz" for "/lib/libz.so.1.2",
 * and "python" for "python3.11". */
const char *identity_stem(const char *path, struct arena *arena);
