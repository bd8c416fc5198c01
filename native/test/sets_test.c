#include "check.h"
#include "sets.h"
#include "ullage.h"

enum { SET_COUNT = 5 };

static uint64_t *random_words(size_t count) {
    uint64_t *words = malloc(count * sizeof *words);
    for (size_t i = 0; i < count; i++) {
        words[i] = rand() % 4 == 0 ? UINT64_MAX : (uint64_t)rand() << 40 ^ (uint64_t)rand() << 20 ^ (uint64_t)rand();
    }
    return words;
}

static void every_kernel_counts_bit_for_bit(const uint64_t *sets, size_t words, const uint64_t *mask) {
    for (const struct set_kernel *kernel = SET_KERNELS; kernel < SET_KERNELS + SET_KERNEL_COUNT; kernel++) {
        if (!kernel->is_supported()) {
            continue;
        }
        int32_t counts[SET_COUNT];
        kernel->overlap(sets, SET_COUNT, words, mask, counts);
        for (size_t set = 0; set < SET_COUNT; set++) {
            uint64_t expected = 0;
            for (size_t bit = 0; bit < words * 64; bit++) {
                expected += (sets[set * words + bit / 64] & mask[bit / 64]) >> bit % 64 & 1;
            }
            check_equal((long long)expected, counts[set], kernel->name, __LINE__);
        }
    }
}

int main(void) {
    srand(1);
    for (size_t words = 1; words <= 70; words++) {
        uint64_t *sets = random_words(SET_COUNT * words);
        uint64_t *other = random_words(words);
        every_kernel_counts_bit_for_bit(sets, words, other);

        ullage_sets_union(sets, (int32_t)words, (const int32_t[]){4, 1}, 2, other);
        for (size_t word = 0; word < words; word++) {
            CHECK_EQUAL(sets[4 * words + word] | sets[words + word], other[word]);
        }
        free(sets);
        free(other);
    }
    return 0;
}
