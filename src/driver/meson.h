/* meson.h: what the three files of the meson driver do for each other. meson.c is the driver itself, and the
 * other two deal with meson's less public state. */
#pragma once

#include "driver/driver.h"

/* meson_configure.c. Fills argv with a "meson setup" of the call's build folder that has the compilers,
 * flags, options and machine files of the folder own. */
int meson_configure_command(struct driver_call *call, const char *own, const char *own_source,
			    string_list *argv, struct diag *diag);

/* meson_configure.c. Adds the compilers and options of the build, as in struct driver. */
void meson_describe_configuration(struct driver_call *call, struct build_facts *ret);

/* meson_test_setup.c. Sets any_status for the listed tests that are meant to fail, if meson will tell. */
void meson_mark_expected_failures(struct driver_call *call);

/* meson_test_setup.c. If the project has test setups, edits the finished argv so that they work beside our
 * wrapper. A setup's timeouts are multiplied by timeout_scale; with 0 the command line's multiplier stands.
 */
int meson_test_setup_wire(struct driver_call *call, double timeout_scale, struct diag *diag);
