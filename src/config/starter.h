/* starter.h: the first perfward.ini of a project, which `perfward init` writes for the build system that it
 * finds. Each starter file builds in such a way that this commit and any other are configured alike. */
#pragma once

#include "util/diag.h"

/* Writes the file into the working directory, never over an existing one. Gives the build system's name, or
 * NULL if it found none. */
int starter_write(const char **ret_system, struct diag *diag);
