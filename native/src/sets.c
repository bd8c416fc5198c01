#include "sets.h"

#include <string.h>

#include "ullage.h"

/* Inlined into each kernel, where the builtin becomes that kernel's best instruction. */
__attribute__((always_inline)) static inline int32_t common_bits(const uint64_t *a, const uint64_t *b, size_t words) {
    int32_t bits = 0;
    for (size_t word = 0; word < words; word++) {
        bits += __builtin_popcountll(a[word] & b[word]);
    }
    return bits;
}

static bool always(void) {
    return true;
}

static void overlap_portable(const uint64_t *sets, size_t count, size_t words, const uint64_t *mask, int32_t *counts) {
    for (size_t i = 0; i < count; i++) {
        counts[i] = common_bits(sets + i * words, mask, words);
    }
}

#if defined(__x86_64__)
#include <immintrin.h>

static bool has_popcnt(void) {
    return __builtin_cpu_supports("popcnt");
}

static bool has_avx2(void) {
    return __builtin_cpu_supports("avx2") && has_popcnt();
}

__attribute__((target("popcnt"))) static void overlap_popcnt(const uint64_t *sets, size_t count, size_t words,
                                                             const uint64_t *mask, int32_t *counts) {
    for (size_t i = 0; i < count; i++) {
        counts[i] = common_bits(sets + i * words, mask, words);
    }
}

/* AVX2 has no population count: look each nibble up in a table of 16, and sum the bytes. */
__attribute__((target("avx2,popcnt"))) static void overlap_avx2(const uint64_t *sets, size_t count, size_t words,
                                                                const uint64_t *mask, int32_t *counts) {
    const __m256i table = _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
    const __m256i nibble = _mm256_set1_epi8(0x0f);
    const size_t whole = words / 4 * 4;
    for (size_t i = 0; i < count; i++) {
        const uint64_t *set = sets + i * words;
        __m256i sums = _mm256_setzero_si256();
        for (size_t word = 0; word < whole; word += 4) {
            __m256i both = _mm256_and_si256(_mm256_loadu_si256((const __m256i *)(set + word)),
                                            _mm256_loadu_si256((const __m256i *)(mask + word)));
            __m256i low = _mm256_shuffle_epi8(table, _mm256_and_si256(both, nibble));
            __m256i high = _mm256_shuffle_epi8(table, _mm256_and_si256(_mm256_srli_epi16(both, 4), nibble));
            sums = _mm256_add_epi64(sums, _mm256_sad_epu8(_mm256_add_epi8(low, high), _mm256_setzero_si256()));
        }
        __m128i halves = _mm_add_epi64(_mm256_castsi256_si128(sums), _mm256_extracti128_si256(sums, 1));
        counts[i] = (int32_t)(_mm_cvtsi128_si64(halves) + _mm_extract_epi64(halves, 1)) +
                    common_bits(set + whole, mask + whole, words - whole);
    }
}
#elif defined(__aarch64__)
#include <arm_neon.h>

static void overlap_neon(const uint64_t *sets, size_t count, size_t words, const uint64_t *mask, int32_t *counts) {
    const size_t whole = words / 2 * 2;
    for (size_t i = 0; i < count; i++) {
        const uint64_t *set = sets + i * words;
        uint32x4_t sums = vdupq_n_u32(0);
        for (size_t word = 0; word < whole; word += 2) {
            uint8x16_t both = vreinterpretq_u8_u64(vandq_u64(vld1q_u64(set + word), vld1q_u64(mask + word)));
            sums = vpadalq_u16(sums, vpaddlq_u8(vcntq_u8(both)));
        }
        counts[i] = (int32_t)vaddvq_u32(sums) + common_bits(set + whole, mask + whole, words - whole);
    }
}
#endif

const struct set_kernel SET_KERNELS[] = {
#if defined(__x86_64__)
    {"avx2", has_avx2, overlap_avx2},
    {"popcnt", has_popcnt, overlap_popcnt},
#elif defined(__aarch64__)
    {"neon", always, overlap_neon},
#endif
    {"portable", always, overlap_portable},
};
const size_t SET_KERNEL_COUNT = sizeof SET_KERNELS / sizeof *SET_KERNELS;

static const struct set_kernel *best_kernel(void) {
    const struct set_kernel *kernel = SET_KERNELS;
    while (!kernel->is_supported()) {
        kernel++;
    }
    return kernel;
}

const char *ullage_instructions(void) {
    return best_kernel()->name;
}

void ullage_sets_overlap(const uint64_t *sets, int32_t count, int32_t words, const uint64_t *mask, int32_t *counts) {
    best_kernel()->overlap(sets, (size_t)count, (size_t)words, mask, counts);
}

static void add_set(uint64_t *restrict to, const uint64_t *restrict set, size_t words) {
    for (size_t word = 0; word < words; word++) {
        to[word] |= set[word];
    }
}

void ullage_sets_union(const uint64_t *sets, int32_t words, const int32_t *chosen, int32_t count, uint64_t *out) {
    memset(out, 0, (size_t)words * sizeof *out);
    for (int32_t i = 0; i < count; i++) {
        add_set(out, sets + (size_t)chosen[i] * (size_t)words, (size_t)words);
    }
}
