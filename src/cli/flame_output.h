/* The -o of the commands that draw a flame graph. */
#pragma once

#include "cli/output.h"
#include "cli/question.h"
#include "render/flame/flame.h"

struct picture {
	const char *path; /* NULL if none was asked for */
	int (*print)(const struct flame *flame, FILE *stream, struct hc_error *error);
};

/* struct picture, whose format is told by the end of its name. */
option_setter option_picture;

/* Draws into `output`, finishes that, and says what the picture holds. Returns an exit status. */
int flame_output_draw(const struct picture *picture, const struct flame *flame,
		      struct output *output, struct question *question);
