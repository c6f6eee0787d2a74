/* Telling why history has nothing of a range, where its disk is the reason. */
#pragma once

#include "cli/question.h"

/* Prints a line for each such reason. The question must be about a store. */
void question_blame_disk(const struct question *question);
