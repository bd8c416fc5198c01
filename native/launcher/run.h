#ifndef ULLAGE_RUN_H
#define ULLAGE_RUN_H

#include "invocation.h"

/* Has the agent admit this process, and becomes the command. `batch --pid` takes the same path, and only exits. */
_Noreturn void run(const struct invocation *invocation);

#endif
