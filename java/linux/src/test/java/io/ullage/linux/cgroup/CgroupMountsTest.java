package io.ullage.linux.cgroup;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class CgroupMountsTest {
    @Test
    void findsEachHierarchyOfAHybridHost() {
        Cgroup own = new CgroupMounts(List.of(
                        "1 0 0:1 / /c/unified rw shared:1 - cgroup2 cgroup2 rw",
                        "2 0 0:2 / /c/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct",
                        "3 0 0:3 / /c/my\\040memory rw - cgroup cgroup rw,memory"))
                .of(List.of("3:memory:/a:b", "2:cpu,cpuacct:/", "0::/u"));
        assertThat(own.isV2()).isFalse();
        assertThat(own.toText())
                .isEqualTo(Map.of(
                        "unified",
                        "/c/unified/u",
                        "cpu",
                        "/c/cpu,cpuacct",
                        "cpuacct",
                        "/c/cpu,cpuacct",
                        "memory",
                        "/c/my memory/a:b"));
    }

    @Test
    void aContainerSeesOnlyItsOwnSubtree() {
        var mounts = new CgroupMounts(List.of("1 0 0:1 /docker/x /sys/fs/cgroup ro - cgroup2 cgroup2 rw"));
        Cgroup own = mounts.of(List.of("0::/docker/x/y"));
        assertThat(own.isV2()).isTrue();
        assertThat(own.distinctDirectories()).containsExactly(Path.of("/sys/fs/cgroup/y"));
        assertThat(mounts.of(List.of("0::/elsewhere")).directories()).isEmpty();
    }
}
