/* gate.h: what the three files of `perfward gate` share. gate.c measures and judges the user's checkout,
 * gate_against.c measures the other commit of --against, and gate_retry.c confirms failures. */
#pragma once

#include "model/verdict.h"
#include "recording.h"

struct gate {
	struct project *project;
	const struct plan *plan; /* as flags and variables gave it */
	struct suite_context context;
	struct checkout checkout;   /* the user's own, but for --at */
	struct recording recording; /* of what was measured there */
};

/* Measures at commit those of the gate's tests that have no value there. Fails unless at least one series can
 * then be compared. */
int gate_measure_against(struct gate *gate, const struct revision *commit, struct diag *diag);

/* Measures each test that fails a window in judgement count more times, whatever those give, because stopping
 * at the first that passes would pick the luckiest. Returns 0, or 1 if a test failed. */
int gate_retry(struct gate *gate, const struct judgement *judgement, int count, struct diag *diag);
