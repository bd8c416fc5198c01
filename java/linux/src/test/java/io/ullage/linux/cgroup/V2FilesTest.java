package io.ullage.linux.cgroup;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ullage.core.cgroup.CgroupSetting;
import io.ullage.core.cgroup.CgroupValues;
import io.ullage.core.failure.Failure;
import io.ullage.core.lending.MemoryLimits;
import io.ullage.core.topology.IdSet;
import io.ullage.ffi.LibC;
import io.ullage.linux.kernel.KernelError;
import io.ullage.linux.undo.UndoScript;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A tree of plain files stands for cgroupfs. As there, a file that a test has not made cannot be written. */
class V2FilesTest {
    private static final long MIB = 1 << 20;

    @TempDir
    Path mount;

    private Path directory;
    private Cgroup cgroup;
    private CgroupFiles files;

    @BeforeEach
    void makeTree() throws IOException {
        directory = Files.createDirectories(mount.resolve("parent/job"));
        for (String level : new String[] {"", "../", "../../"}) {
            put(level + "cgroup.procs", "");
        }
        cgroup = new Cgroup(
                Arrays.stream(Controller.values()).collect(Collectors.toMap(each -> each, each -> directory)));
        files = CgroupFiles.of(cgroup);
    }

    private void put(String name, Object text) throws IOException {
        Files.writeString(directory.resolve(name), text + "\n");
    }

    /** A write does not truncate a plain file, so the rest of a longer, older value may follow this line. */
    private String written(String name) throws IOException {
        return Files.readAllLines(directory.resolve(name)).get(0);
    }

    private static CgroupValues quota(long usec) {
        return CgroupValues.NONE.with(CgroupSetting.CPU_QUOTA_USEC, usec).with(CgroupSetting.CPU_PERIOD_USEC, 100_000);
    }

    @ParameterizedTest(name = "{0} of {1}")
    @CsvSource(textBlock = """
            CPU_WEIGHT,  39,      cpu.weight,       39
            MEMORY_MAX,  1048577, memory.max,       1048576
            MEMORY_MAX,         , memory.max,       max
            MEMORY_MIN,  2097152, memory.min,       2097152
            MEMORY_HIGH,        , memory.high,      max
            SWAP_MAX,    0,       memory.swap.max,  0
            OOM_GROUP,   1,       memory.oom.group, 1
            PIDS_MAX,    100,     pids.max,         100
            PIDS_MAX,           , pids.max,         max
            """)
    void aValueGoesToItsFile(CgroupSetting control, Long value, String file, String text) throws IOException {
        CgroupValues values = CgroupValues.NONE.with(control, value == null ? CgroupSetting.UNLIMITED : value);
        assertThat(files.knobs(cgroup, values)).as("where the kernel lacks it").isEmpty();
        put(file, "");
        assertThat(files.knobs(cgroup, CgroupValues.NONE)).isEmpty();
        assertThat(files.knobs(cgroup, values)).singleElement().returns(false, Knob::holds);

        files.setValues(cgroup, values);
        assertThat(written(file)).isEqualTo(text);
        assertThat(files.knobs(cgroup, values)).singleElement().returns(true, Knob::holds);
    }

    @Test
    void writesCpusetsAndBothLimitsOfHugePagesInWholePages() throws IOException {
        for (String name : new String[] {"cpuset.cpus", "cpuset.mems", "hugetlb.2MB.max", "hugetlb.2MB.rsvd.max"}) {
            put(name, "");
        }
        files.setValues(cgroup, new CgroupValues(Map.of(), Map.of(2 * MIB, 5 * MIB), IdSet.of(0, 1, 4), IdSet.of(1)));
        assertThat(written("cpuset.cpus")).isEqualTo("0-1,4");
        assertThat(written("cpuset.mems")).isEqualTo("1");
        assertThat(written("hugetlb.2MB.max")).isEqualTo("4194304");
        assertThat(written("hugetlb.2MB.rsvd.max")).isEqualTo("4194304");
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource({"12300 100000, true", "13000 100000, true", "12000 100000, false", "max 100000, false"})
    void aQuotaThatSystemdRoundedUpIsNoDrift(String found, boolean holds) throws IOException {
        put("cpu.max", found);
        assertThat(files.knobs(cgroup, quota(12_300))).singleElement().returns(holds, Knob::holds);
        files.setValues(cgroup, quota(12_300));
        assertThat(written("cpu.max")).isEqualTo("12300 100000");
    }

    @Test
    void aQuotaIsWrittenOnceReadBackAndLifted() throws IOException {
        assertThat(files.setQuota(cgroup, 50_000L)).as("with no controller").isFalse();
        put("cpu.max", "max 100000");
        assertThat(files.quotaMillicores(directory)).isEmpty();
        assertThat(files.setQuota(cgroup, 50_000L)).isTrue();
        assertThat(files.setQuota(cgroup, 50_000L)).isFalse();
        assertThat(files.quotaMillicores(directory)).contains(500L);
        files.setQuota(cgroup, null);
        assertThat(written("cpu.max")).isEqualTo("max 100000");
    }

    @Test
    void aSqueezeNeverLowersTheCapBelowWhatIsInUse() throws IOException {
        put("memory.max", "max");
        put("memory.high", "max");
        put("memory.current", 100 * MIB + 1);
        var limits = new MemoryLimits(100 * MIB, 90 * MIB);
        assertThatThrownBy(() -> files.setMemoryLimits(cgroup, limits))
                .isInstanceOfSatisfying(
                        KernelError.class, error -> assertThat(error.errno()).isEqualTo(LibC.EBUSY));
        assertThat(written("memory.high")).isEqualTo("" + 90 * MIB);
        assertThat(files.memoryLimit(directory)).isEmpty();

        put("memory.current", 100 * MIB);
        assertThat(files.setMemoryLimits(cgroup, limits)).isTrue();
        assertThat(files.memoryLimit(directory)).contains(100 * MIB);
        assertThat(files.setMemoryLimits(cgroup, limits)).isFalse();
    }

    @Test
    void aCapBelowWhatCannotBeReclaimedIsRefusedUnwritten() throws IOException {
        put("memory.max", "max");
        put("memory.high", "max");
        put("memory.current", 200 * MIB);
        put(
                "memory.stat",
                "anon %d\nfile 0\ninactive_anon %1$d\nactive_anon 0\ninactive_file 0\nactive_file 0"
                        .formatted(200 * MIB));
        assertThatThrownBy(() -> files.setValues(cgroup, CgroupValues.NONE.with(CgroupSetting.MEMORY_MAX, 100 * MIB)))
                .isInstanceOf(Failure.class)
                .hasMessageContaining("at 100Mi, since it holds 200Mi");
        assertThat(directory.resolve("memory.max")).hasContent("max");
        assertThat(directory.resolve("memory.high")).hasContent("max");
    }

    @Test
    void pressingPutsTheUsualLimitBack() throws IOException {
        put("memory.high", 90 * MIB);
        V2Files.pressTo(cgroup, 20 * MIB);
        assertThat(directory.resolve("memory.high")).hasContent("" + 90 * MIB);
    }

    @Test
    void aNewCgroupGetsTheControllersThatItNeedsAndLacks() throws IOException {
        put("../cgroup.controllers", "cpuset cpu io memory pids rdma");
        put("../cgroup.subtree_control", "");
        put("cgroup.controllers", "cpu");
        files.initialise(cgroup.select(controller -> controller != Controller.CPUSET));
        assertThat(written("../cgroup.subtree_control")).isEqualTo("+memory +pids");
        files.initialise(cgroup);
        assertThat(written("../cgroup.subtree_control")).isEqualTo("+cpuset +memory +pids");
    }

    @Test
    void namesTheControllersThatAreNotHandedDown() throws IOException {
        put("cgroup.controllers", "cpu io memory rdma");
        put("cgroup.subtree_control", "cpu");
        assertThat(V2Files.withheld(cgroup)).containsExactly("memory", "io");
    }

    @Test
    void theLowestPriorityIsIdleOrElseTheLeastWeight() throws IOException {
        put("cpu.idle", 0);
        put("cpu.weight", 100);
        put("io.weight", "default 100");
        files.setLowestPriority(cgroup, true);
        assertThat(written("cpu.idle")).isEqualTo("1");
        assertThat(written("cpu.weight")).isEqualTo("100");
        assertThat(written("io.weight")).isEqualTo("default 1");

        files.setLowestPriority(cgroup, false);
        assertThat(written("cpu.idle")).isEqualTo("0");
        assertThat(written("cpu.weight")).isEqualTo("1");
    }

    @Test
    void freezesAndThawsWhereThereIsAFreezer() throws IOException {
        assertThat(files.setFrozen(cgroup, true)).isFalse();
        put("cgroup.freeze", 0);
        assertThat(files.setFrozen(cgroup, true)).isTrue();
        assertThat(written("cgroup.freeze")).isEqualTo("1");
        assertThat(files.setFrozen(cgroup, false)).isTrue();
        assertThat(written("cgroup.freeze")).isEqualTo("0");
    }

    @Test
    void withoutACpusetOfItsOwnItHasThatOfTheNearestAncestor() throws IOException {
        assertThat(files.effectiveCpus(cgroup)).isEmpty();
        put("../../cpuset.cpus.effective", "0-7");
        put("../cpuset.cpus.effective", "2-3");
        assertThat(files.effectiveCpus(cgroup)).contains(IdSet.of(2, 3));
    }

    @Test
    void looksNoHigherThanTheMount() {
        assertThat(files.cpuUsageFile(cgroup, 1)).isEqualTo(mount.resolve("parent/cpu.stat"));
        assertThat(files.cpuUsageFile(cgroup, 9)).isEqualTo(mount.resolve("cpu.stat"));
    }

    @Test
    void aSqueezeIsOneQuotaOnTheTreeAndEndsWithTheAgent(@TempDir Path directory) throws IOException {
        Path quota = Files.writeString(directory.resolve("cpu.max"), "");
        var tree = new Cgroup(Map.of(Controller.UNIFIED, directory));
        try (UndoScript undo = UndoScript.open(directory)) {
            new V2Files().setTreeQuota(tree, new TreeQuota(50L, 250, 1500L, any -> true), undo);
            assertThat(quota).hasContent("25000 100000");
        }
        assertThat(quota).hasContent("150000 100000");
    }
}
