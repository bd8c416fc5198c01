#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#include "check.h"
#include "tmpdir.h"

int main(void) {
    char *outer = tmpdir_make();
    CHECK_EQUAL(0, chdir(outer) || setenv("TMPDIR", ".", 1));
    char *inner = tmpdir_make();
    CHECK_EQUAL(0, strncmp(outer, inner, strlen(outer)));
    CHECK_EQUAL(0, system("mkdir kept && touch kept/file && cd ullage-* && mkdir -p a/b && touch a/b/c && "
                          "ln -s ../kept link && chmod 555 a"));
    CHECK_EQUAL(true, tmpdir_remove(inner));
    CHECK_EQUAL(-1, access(inner, F_OK));
    CHECK_EQUAL(0, access("kept/file", F_OK));
    setenv("TMPDIR", "absent", 1);
    CHECK_EQUAL(true, tmpdir_make() == NULL);
    tmpdir_remove(outer);
    free(inner);
    free(outer);
}
