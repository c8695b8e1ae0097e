/* junit.c: the driver for JUnit's console launcher, which is itself the one test. */
#include "driver/driver.h"
#include "harness/junit_command.h"

static int junit_recognise(struct driver_call *call, struct diag *diag)
{
	(void)diag;
	return junit_command_read(call->argv.items, &(struct junit_command){ 0 }) &&
	       !driver_is_wired_by_hand(call, WORDS("*.java", "*.kt", "*.groovy", "*.scala"));
}

static int junit_wire(struct driver_call *call, struct diag *diag)
{
	(void)diag;
	driver_wrap_whole(call, 0, "junit");
	return 0;
}

const struct driver driver_junit = {
	.name = "junit",
	.independent = true,
	.own_variables = WORDS("CLASSPATH"),
	.recognise = junit_recognise,
	.wire = junit_wire,
};
