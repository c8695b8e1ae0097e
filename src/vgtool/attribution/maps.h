/* SPDX-License-Identifier: GPL-2.0-or-later */
/* maps.h: asks Node and the JVM to write the map in which they name the code that they compile, if there is
 * to be attribution. Doing that here reaches each such process, however it was started, and no other program
 * gets a word or a variable that would move its count. The map goes to the folder of the attribution in
 * place of /tmp, so it can be neither left behind nor taken for that of a later process. */
#pragma once

#include "vgtool/internals.h"

enum {
	MAPS_MOST_ARGUMENTS = 3
};

/* The process is about to become this program, with these arguments and variables. */
void maps_start(Int program_fd, HChar *const *arguments, HChar *const *environment);

/* Writes the words that are to follow the program's name, and returns their number. */
UInt maps_add_arguments(const HChar **place);

/* How much room the variable needs on the program's stack; 0 if there is none to set. */
SizeT maps_variable_size(void);

/* Sets it. There must be room for one more entry behind the auxiliary vector. */
void maps_set_variable(HChar **environment, HChar *room);

void maps_before_call(UInt number, const UWord *args);
