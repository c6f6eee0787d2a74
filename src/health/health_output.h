/* A base's health, for people and for programs. docs/reference/daemon.md lists the fields. */
#pragma once

#include <stdio.h>

#include "health/health.h"

int health_print(const struct health *health, FILE *stream, struct hc_error *error);
int health_print_json(const struct health *health, FILE *stream, struct hc_error *error);

/* In Prometheus' text format. docs/reference/http.md lists the metrics, and what is withheld. */
void health_put_metrics(const struct health *health, bool withholds, struct buffer *text);
