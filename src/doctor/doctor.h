/* What this host allows this user. Each check tries the thing itself and changes nothing. */
#pragma once

#include "doctor/checks.h"

enum {
	CHECK_COUNT = 15
};

void doctor_run(struct finding findings[CHECK_COUNT], const struct place *place);
