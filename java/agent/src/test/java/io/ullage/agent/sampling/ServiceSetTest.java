package io.ullage.agent.sampling;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.journal.BackendKind;
import io.ullage.core.journal.JournalEntry;
import io.ullage.core.nodesample.ServiceTimes;
import io.ullage.core.sampling.Field;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.host.ServiceFinder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ServiceSetTest {
    @TempDir
    Path root;

    private ServiceSet services() {
        var top = new Cgroup(Arrays.stream(Controller.values()).collect(Collectors.toMap(each -> each, each -> root)));
        return new ServiceSet(
                ServiceFinder.beside(new JournalEntry.CgroupLocation(
                        BackendKind.CGROUP_V2, "ullage", "ullage", false, top.toText())),
                null);
    }

    private void use(String path, long ms) throws IOException {
        Path cgroup = Files.createDirectories(root.resolve(path));
        Files.writeString(cgroup.resolve("cgroup.events"), "populated 1\n");
        Files.writeString(cgroup.resolve("cpu.stat"), "usage_usec " + 1000 * ms + "\n");
    }

    @Test
    void keepsTheBusiestAndCountsTheRest() throws IOException {
        for (int i = 0; i < ServiceSet.MAX_SERVICES + 3; i++) {
            use(i + ".service", i);
        }
        try (ServiceSet services = services()) {
            services.findUnits(false);

            assertThat(services.meters())
                    .map(service -> service.name)
                    .hasSize(ServiceSet.MAX_SERVICES)
                    .doesNotContain("0.service", "1.service", "2.service");
            assertThat(services.omitted()).isEqualTo(3);
        }
    }

    @Test
    void namesakesGoByTheirPaths() throws IOException {
        use("a/db.service", 0);
        use("b/db.service", 0);
        try (ServiceSet services = services()) {
            services.findUnits(false);

            assertThat(services.meters())
                    .map(service -> service.name)
                    .containsExactly("/a/db.service", "/b/db.service");
        }
    }

    @Test
    void aRestartLeavesOneFigureUnknownAndTheTotalGoesOn() throws IOException {
        List<Long> used = new ArrayList<>();
        try (ServiceSet services = services()) {
            for (long ms : new long[] {100, 130, 5, 12}) {
                use("db.service", ms);
                services.findUnits(false);
                services.sweepUnits();
                used.add(services.meters().get(0).read(Field.UNKNOWN).times().cpuMs());
            }

            assertThat(used).containsExactly(Field.UNKNOWN, 30L, Field.UNKNOWN, 7L);
            assertThat(services.meters().get(0).total()).isEqualTo(new ServiceTimes(37, -1, -1, -1, -1, -1));
        }
    }
}
