/* ghc_perf.h: writes the result files of GHC's ghc_perf.py, which have a label and a value for each repeat
 * and metric. It lets `run` take the place of that script. */
#pragma once

#include "model/run.h"

/* Writes the samples of runs to path, whole or not at all: as JSON if it ends in ".json", else as
 * tab-separated lines. With append, what the file holds stays, and the file need not exist.
 *
 * A label is [test, "run" or "compile", "perf" or "rts", the metric without its phase]; "rts" is for the
 * keys of GHC's runtime. Readings without samples are left out. */
int ghc_perf_save(const char *path, bool append, const struct run *runs, size_t n_runs, struct diag *diag);
