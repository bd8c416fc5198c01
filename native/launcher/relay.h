/* Nothing in the kernel tells who has read or written a pipe, or a file that several processes share. So a job that may
 * be retried gets a pipe of its own, and the launcher passes the bytes on. */
#ifndef ULLAGE_RELAY_H
#define ULLAGE_RELAY_H

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct relay {
    bool is_input;
    int stream;  /* The caller's. */
    int job_end; /* Of the pipe. */
    int own_end; /* -1 once nothing more will pass. */
    int64_t passed_bytes;
    /* Input is only copied until the job has read some, so that the next attempt can still have it all. */
    size_t offered_bytes;
    bool is_full;
    /* The output that is yet to be written. */
    char *buffer;
    size_t start, end;
    int error; /* Why output was lost, which the job cannot know. */
};

bool relay_open(struct relay *relay, int stream, bool is_input);

/* Call it once the job has its end. */
void relay_hand_over(struct relay *relay);

/* What to wait for before the next relay_step. The descriptor is -1 if there is nothing more to do. */
struct pollfd relay_awaited(const struct relay *relay);
void relay_step(struct relay *relay);

/* Passes on the output that is there, and takes from the stream what the job has read of it. It may block. */
void relay_settle(struct relay *relay);

void relay_close(struct relay *relay);

#endif
