/*
 * Shows that a daemon runs on a base, even after the base's removal: the name of an abstract
 * socket. Anyone can take such a name, so it carries no data and only tells a client to wait.
 */
#pragma once

#include <stdbool.h>

/* The descriptor that holds the name, or -1 if that is taken. */
int daemon_marker_announce(const char *base);

bool daemon_marker_is_announced(const char *base);
