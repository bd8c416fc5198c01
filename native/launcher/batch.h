#ifndef ULLAGE_BATCH_H
#define ULLAGE_BATCH_H

#include "invocation.h"

/* Waits in the agent's queue, runs the command as a child when told to, and exits as the agent then says. */
_Noreturn void batch(const struct invocation *invocation);

#endif
