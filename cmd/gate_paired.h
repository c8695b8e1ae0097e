/* gate_paired.h: what gate's files share about paired timing, beyond gate.h. */
#pragma once

#include "gate.h"
#include "timing/timing.h"

/* Runs a timing in of_base, which is open, and in copy. The plan is completed from the gate's, and becomes
 * the request's. */
int gate_time_sides(struct gate *gate, const struct judgement *judgement, struct plan *plan,
		    struct timing_request request, struct diag *diag);

/* Times the test of a paired result again, and gives the causes of its change on each clock. */
int gate_explain_time(struct gate *gate, const struct judgement *judgement, const struct result *result,
		      struct arena *arena, const struct causes *ret[N_CLOCKS], struct diag *diag);
