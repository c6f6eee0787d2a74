/*
 * libhindcast: perf_event rings merged by time, and the names of tasks and cgroups as they were.
 *
 * An object, and those reached from it, may be used by one thread at a time. Times are nanoseconds
 * on CLOCK_MONOTONIC. An option struct begins with its size, and zero always means the default.
 * A function that frees an object, or drops a reference to it, does nothing if given NULL.
 */
#ifndef HINDCAST_H
#define HINDCAST_H

#include <hindcast/cgroups.h>
#include <hindcast/error.h>
#include <hindcast/events.h>
#include <hindcast/record.h>
#include <hindcast/ring.h>
#include <hindcast/stream.h>
#include <hindcast/tasks.h>
#include <hindcast/tracker.h>

#endif
