/* The shares of truncated stacks and unnamed frames, with the binaries to blame and the way out. */
#pragma once

#include "analysis/profile/quality.h"
#include "render/json.h"

/* The members "truncated_stacks" and "unnamed_frames" of the open object. */
void quality_put_json(struct json *json, const struct quality *quality);

/* A line that begins with `label` and one for each of the worst binaries and causes. */
void quality_print(const struct quality *quality, enum defect defect, const char *label,
		   FILE *stream);
