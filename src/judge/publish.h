/* publish.h: the part of check_validate() that concerns the reports. */
#pragma once

#include "judge/check.h"

int publish_validate(const struct check_outputs *outputs, struct diag *diag);
