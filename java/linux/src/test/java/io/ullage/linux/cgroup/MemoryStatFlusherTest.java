package io.ullage.linux.cgroup;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.ullage.linux.kernel.KernelFiles;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MemoryStatFlusherTest {
    private final List<Path> seen = new ArrayList<>();
    private final MemoryStatFlusher flusher = new MemoryStatFlusher((CgroupFiles) Proxy.newProxyInstance(
            getClass().getClassLoader(), new Class<?>[] {CgroupFiles.class}, (files, memoryUsage, arguments) -> {
                seen.add((Path) arguments[0]);
                return Optional.of(1L << 20).filter(bytes -> Files.exists((Path) arguments[0]));
            }));

    @Test
    void findsACgroupThatHasTakenThePlaceOfAnother(@TempDir Path tree) throws IOException {
        Path first = Files.createDirectory(tree.resolve("first"));
        assumeTrue(KernelFiles.countSubdirectories(tree) == 1, "this filesystem does not count subdirectories");
        flusher.flushBelow(tree);
        assertThat(seen).containsExactly(first);

        Path second = Files.move(first, tree.resolve("second"));
        flusher.flushBelow(tree);
        assertThat(seen).contains(second);

        Path third = Files.createDirectory(tree.resolve("third"));
        seen.clear();
        flusher.flushBelow(tree);
        assertThat(seen).containsExactly(second, third);
    }
}
