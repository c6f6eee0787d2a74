/* What a service gives up before it talks to the network. See docs/reference/security.md. */
#pragma once

#include "base/error.h"

/*
 * Leaves this process and its children able to read any file, but to write only below `directory`.
 * The second part takes Landlock, and is left out on a kernel without it. Call it before any
 * thread is started. It cannot be undone.
 */
int privileges_drop(int directory, struct hc_error *error);
