/* The set kernels by instruction set, so that tests can compare every one that the CPU has. */
#ifndef ULLAGE_SETS_H
#define ULLAGE_SETS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct set_kernel {
    const char *name;
    bool (*is_supported)(void);
    void (*overlap)(const uint64_t *sets, size_t count, size_t words, const uint64_t *mask, int32_t *counts);
};

/* Fastest first. The last runs anywhere. */
extern const struct set_kernel SET_KERNELS[];
extern const size_t SET_KERNEL_COUNT;

#endif
