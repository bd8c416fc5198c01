/* Follows what an attempt does to the descriptors that it inherits, so that a retry starts where the attempt did.
 * Stderr, terminals and /dev/null are left out. */
#ifndef ULLAGE_STREAMS_H
#define ULLAGE_STREAMS_H

#include <sys/stat.h>

#include "relay.h"

#define MAX_STREAMS 32

struct stream {
    int descriptor;
    bool is_input;
    bool is_relayed;
    struct relay relay;
    struct stat before;
    off_t offset;
    int own_copy;            /* Of an input file, with an offset that nobody else moves; or -1. */
    int64_t ancestors_wrote; /* Before the attempt, for an output file that is not relayed. */
};

/* It starts as all zeros. */
struct streams {
    size_t count;
    struct stream each[MAX_STREAMS];
    bool has_unfollowed;
    int unfollowed;
};

/* Returns whether a retry is possible whatever the job does: all that it inherits is files to read. */
bool streams_always_rewind(bool stdout_is_log);

/* Call it before the fork. A log is not output, and so bars no retry. */
void streams_open(struct streams *streams, bool stdout_is_log);

/* Call the first in the child, and the second in the parent. */
void streams_install(const struct streams *streams);
void streams_hand_over(struct streams *streams);

/* Fills in one entry for each stream, for poll. streams_step takes the same entries afterwards. */
void streams_awaited(const struct streams *streams, struct pollfd *awaited);
void streams_step(struct streams *streams, const struct pollfd *awaited);

/* Call it when the job has ended. Returns the error by which output was lost, or 0. */
int streams_settle(struct streams *streams);

/* Rewinds and closes them all and returns -1, or changes nothing and returns a descriptor that cannot be rewound. */
int streams_rewind(struct streams *streams);

/* Leaves each where the job left it. What the job has left running keeps its output. */
void streams_close(struct streams *streams);

#endif
