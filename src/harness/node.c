#include "harness/harness.h"

static bool recognise(struct harness_call *call)
{
	(void)call;
	return false;
}

const struct harness harness_node = { .name = "node", .recognise = recognise };
