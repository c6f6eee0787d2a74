/* What this host allows this user. Each check tries the thing itself and changes nothing. */
#pragma once

#include "doctor/checks.h"

struct doctor {
	ARRAY(struct finding) findings;
};

/* Fills in a zeroed one; free it with array_free(&doctor->findings). */
int doctor_run(struct doctor *doctor, const struct place *place, struct hc_error *error);
