/* What this host allows this user. Each check tries the thing itself and changes nothing. */
#pragma once

#include "settings/config.h"

enum verdict {
	VERDICT_OK,
	VERDICT_LIMITED, /* history works, with less */
	VERDICT_FAILED,  /* history cannot start */
};

struct finding {
	const char *check;
	enum verdict verdict;
	char detail[640];
	char remedy[640]; /* a shell command, or "" where there is none */
};

struct doctor {
	ARRAY(struct finding) findings;
};

/* Fills in a zeroed checkup; free it with array_free(&checkup->findings). */
int doctor_run(struct doctor *doctor, const struct place *place, struct hc_error *error);
