package io.ullage.linux.cgroup;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.topology.IdSet;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Plain files show which values are written. Only a kernel checks their order, which {@code V1FilesIT} covers. */
class V1FilesTest {
    private static final String QUOTA = "cpu.cfs_quota_us";

    @TempDir
    Path mount;

    private final CgroupFiles files = new V1Files();
    private Cgroup batch;
    private Cgroup pod;

    @BeforeEach
    void makeTree() throws IOException {
        var root = new Cgroup(Map.of(Controller.CPU, mount, Controller.CPUSET, mount, Controller.FREEZER, mount));
        batch = root.resolve("batch");
        pod = batch.resolve("pod");
        pod.makeDirectories();
        for (Cgroup cgroup : List.of(root, batch, pod)) {
            put(cgroup, "cgroup.procs", "");
            put(cgroup, "cpu.cfs_period_us", 100_000);
            put(cgroup, QUOTA, -1);
            put(cgroup, "cpuset.cpus", 0);
        }
    }

    private static void put(Cgroup cgroup, String name, Object text) throws IOException {
        Files.writeString(cgroup.file(Controller.CPU, name), text + "\n");
    }

    /** A write does not truncate a plain file, so the rest of a longer, older value may follow this line. */
    private static String written(Cgroup cgroup, String name) throws IOException {
        return Files.readAllLines(cgroup.file(Controller.CPU, name)).get(0);
    }

    @Test
    void aNewCpusetStartsAsItsParentsAndOneInUseIsKept() throws IOException {
        put(batch, "cpuset.cpus", "2-3");
        put(batch, "cpuset.mems", "0-1");
        put(pod, "cpuset.cpus", "");
        put(pod, "cpuset.mems", "1");
        files.initialise(pod);
        assertThat(written(pod, "cpuset.cpus")).isEqualTo("2-3");
        assertThat(written(pod, "cpuset.mems")).isEqualTo("1");
    }

    @Test
    void aCpusetTakesItsChildrenWithIt() throws IOException {
        assertThat(files.setCpus(batch, IdSet.of(0))).isFalse();
        assertThat(files.setCpus(batch, IdSet.of(2, 3))).isTrue();
        assertThat(written(batch, "cpuset.cpus")).isEqualTo("2-3");
        assertThat(written(pod, "cpuset.cpus")).isEqualTo("2-3");
    }

    @Test
    void squeezesAParentBelowItsChildAndGivesTheChildBackItsOwn() throws IOException {
        files.setQuota(pod, 80_000L);
        files.setQuota(batch, 10_000L);
        assertThat(written(pod, QUOTA)).isEqualTo("10000");
        files.setQuota(batch, 90_000L);
        assertThat(written(pod, QUOTA)).isEqualTo("80000");
    }

    @Test
    void aFreezeThatIsUnderWayCountsAsFrozen() throws IOException {
        put(pod, "freezer.state", "FREEZING");
        assertThat(files.setFrozen(pod, true)).isFalse();
        assertThat(files.setFrozen(pod, false)).isTrue();
        assertThat(written(pod, "freezer.state")).isEqualTo("THAWED");
    }
}
