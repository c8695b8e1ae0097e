#include "harness/harness.h"

static bool recognise(struct harness_call *call)
{
	(void)call;
	return false;
}

const struct harness harness_libtest = { .name = "libtest", .recognise = recognise };
