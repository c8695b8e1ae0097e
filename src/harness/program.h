/* program.h: what a compiled test program tells about itself without being started. A harness leaves its help
 * texts and the names of its flags among the program's constants, or else is one of its libraries. */
#pragma once

#include "harness/harness.h"

/* Whether the call's program is an ELF file with a section of that name. */
bool program_has_section(struct harness_call *call, const char *name);

/* Whether that section holds these bytes. A string constant is in ".rodata", and the name of a library or of
 * a symbol that it takes from one is in ".dynstr". */
bool program_mentions(struct harness_call *call, const char *section, const char *text);

/* Safe on NULL. */
void program_text_close(struct program_text *text);
