#include "program.h"

#include <errno.h>
#include <stdlib.h>

struct bpf_object *program_open(const char *start, const char *end) {
    if (!getenv("ULLAGE_PROBE_LOG")) {
        libbpf_set_print(NULL);
    }
    LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "ullage");
    return bpf_object__open_mem(start, (size_t)(end - start), &options);
}

int program_attach(struct bpf_object *object, struct bpf_link **links, int count) {
    struct bpf_program *program = NULL;
    for (int i = 0; i < count; i++) {
        program = bpf_object__next_program(object, program);
        links[i] = bpf_program__attach(program);
        if (!links[i]) {
            return -errno;
        }
    }
    return 0;
}

void program_close(struct bpf_object *object, struct bpf_link **links, int count) {
    for (int i = 0; i < count; i++) {
        bpf_link__destroy(links[i]);
    }
    bpf_object__close(object);
}
