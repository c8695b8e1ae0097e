/* help.h: writes what --help shows, for perfward as a whole and for one verb. */
#pragma once

#include <stdio.h>

#include "verb.h"

void help_overview(FILE *out);
void help_verb(FILE *out, const struct verb *verb);
