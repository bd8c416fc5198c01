#ifndef ULLAGE_CHECK_H
#define ULLAGE_CHECK_H

#include <stdio.h>
#include <stdlib.h>

#define CHECK_EQUAL(expected, actual) check_equal((long long)(expected), (long long)(actual), #actual, __LINE__)

static inline void check_equal(long long expected, long long actual, const char *what, int line) {
    if (expected != actual) {
        fprintf(stderr, "line %d: %s is %lld, expected %lld\n", line, what, actual, expected);
        exit(EXIT_FAILURE);
    }
}

#endif
