/* ctest.h: what the two files of the CTest driver do for each other. ctest.c is the driver itself, and
 * ctest_build.c deals with CMake and its cache. These are the functions of those names in struct driver. */
#pragma once

#include "driver/driver.h"

int ctest_build(struct driver_call *call, const char *own, struct diag *diag);
int ctest_refresh(struct driver_call *call, const char *top, struct diag *diag);
void ctest_describe(struct driver_call *call, struct build_facts *ret);
extern const struct defaults_kind ctest_kept_defaults;
