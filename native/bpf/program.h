/* What each loader does with its BPF object. A failure is a negated errno. */
#ifndef ULLAGE_PROGRAM_H
#define ULLAGE_PROGRAM_H

#include <bpf/libbpf.h>

/* Puts the file into the library, between NAME_start and NAME_end. */
#define EMBED_PROGRAM(name, file)                                                                                      \
    __asm__(".pushsection .rodata\n"                                                                                   \
            ".balign 8\n" #name "_start: .incbin \"" file "\"\n" #name "_end:\n"                                       \
            ".popsection");                                                                                            \
    extern const char name##_start[] __attribute__((visibility("hidden")));                                            \
    extern const char name##_end[] __attribute__((visibility("hidden")))

/* Returns NULL and sets errno if it cannot. */
struct bpf_object *program_open(const char *start, const char *end);
/* Attaches a loaded object to its tracepoints, of which it must have `count`. */
int program_attach(struct bpf_object *object, struct bpf_link **links, int count);
/* Takes whatever part of those two has been done. */
void program_close(struct bpf_object *object, struct bpf_link **links, int count);

#endif
