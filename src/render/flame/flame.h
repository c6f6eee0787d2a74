/* Draws a flame, as a page or as a picture. analysis/flame/flame_scan.h builds one. */
#pragma once

#include <stdio.h>

#include "analysis/flame/flame.h"

/* One HTML page in UTF-8. Its own content security policy lets it load nothing. */
int flame_print_page(const struct flame *flame, FILE *stream, struct hc_error *error);

/* The classic picture of flame_main_event(), with no script in it. */
int flame_print_svg(const struct flame *flame, FILE *stream, struct hc_error *error);

/* A line for each loss. Truncated stacks are a share of flame_main_event(). */
void flame_print_losses(const struct flame *flame, size_t side, const char *prefix, FILE *stream);
