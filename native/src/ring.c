#include <string.h>

#include "ullage.h"

/* No branches and no aliasing, so that the compiler turns it into vector code. */
static void add_entry(const int64_t *restrict entry, size_t series, const int64_t *restrict thresholds,
                      int64_t *restrict sums, int64_t *restrict known, int64_t *restrict above) {
    for (size_t i = 0; i < series; i++) {
        int64_t is_known = entry[i] >= 0;
        sums[i] = (int64_t)((uint64_t)sums[i] + (uint64_t)(entry[i] & -is_known));
        known[i] += is_known;
        above[i] += is_known & (entry[i] > thresholds[i]);
    }
}

void ullage_ring_summarise(const int64_t *ring, int32_t depth, int32_t series, int32_t head, int32_t length,
                           const int64_t *thresholds, int64_t *out) {
    size_t width = (size_t)series;
    memset(out, 0, 3 * width * sizeof *out);
    for (int32_t age = 1; age <= length; age++) {
        size_t slot = (size_t)((head - age + depth) % depth);
        add_entry(ring + slot * width, width, thresholds, out, out + width, out + 2 * width);
    }
}
