#include "driver/driver.h"

static int recognise(struct driver_call *call, struct diag *diag)
{
	(void)call, (void)diag;
	return 0;
}

const struct driver driver_junit = { .name = "junit", .recognise = recognise };
