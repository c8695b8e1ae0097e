/* SPDX-License-Identifier: GPL-2.0-or-later */
/* floats.h: mends what VEX makes of floating point on 64-bit Arm. */
#pragma once

#include "vgtool/internals.h"

/* VEX keeps no exception flags. But it turns the program's arithmetic into the CPU's, and each of the
 * program's threads is one of the kernel's, so the flags gather in the real register by themselves. */
UWord floats_read_exceptions(void);
void floats_write_exceptions(UWord fpsr);

/* As cpu_correct(), for the instruction with this code. */
Bool floats_correct(IRSB *out, UInt code);
