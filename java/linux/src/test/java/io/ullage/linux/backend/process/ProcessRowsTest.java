package io.ullage.linux.backend.process;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.linux.kernel.Polling;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.process.ProcessStat;
import io.ullage.linux.process.ProcessTreeTracker;
import io.ullage.linux.sampling.MemoryReader;
import io.ullage.linux.sampling.SampleFiles;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

class ProcessRowsTest {
    private static final int CROWD = 3 * ProcessRows.FEW;

    @Test
    void aCrowdHasRowsForItsOldestAndItsBusyAndAllItsMemoryCounts() throws IOException {
        Process job = new ProcessBuilder(
                        "sh",
                        "-c",
                        "read go; for i in $(seq " + CROWD
                                + "); do sleep 60 & done; timeout 60 md5sum /dev/zero & echo; wait")
                .start();
        try {
            var tracker = new ProcessTreeTracker();
            var rows = new ProcessRows(tracker);
            tracker.found("job", ProcessStat.of((int) job.pid()).orElseThrow().id());
            tracker.refresh();
            job.getOutputStream().close();
            job.inputReader().readLine();

            assertThat(Polling.until(Duration.ofSeconds(20), () -> {
                        tracker.refresh();
                        return namesIn(rows.sourcesOf(List.of("job"), true)).equals(List.of("sh", "md5sum"));
                    }))
                    .isTrue();
            assertThat(tracker.of("job"::equals)).hasSize(CROWD + 3);
            rows.measure();
            long own = tracker.of("job"::equals).stream()
                    .mapToLong(
                            process -> Procfs.bytesIn(Procfs.of(process.pid()).resolve("smaps_rollup"), "Pss_Anon")
                                    .orElse(0L))
                    .sum();
            assertThat(new MemoryReader()
                            .read(rows.sourcesOf(List.of("job"), true))
                            .account()
                            .held())
                    .isPositive()
                    .isBetween(own, 3 * own);

            job.descendants().forEach(ProcessHandle::destroyForcibly);
            assertThat(Polling.until(Duration.ofSeconds(20), () -> {
                        tracker.refresh();
                        return tracker.of("job"::equals).isEmpty();
                    }))
                    .isTrue();
        } finally {
            job.descendants().forEach(ProcessHandle::destroyForcibly);
            job.destroyForcibly();
        }
    }

    private static List<String> namesIn(SampleFiles sources) {
        return sources.rows().stream()
                .flatMap(row -> ProcessStat.read(row.get(0).getParent()).stream())
                .map(ProcessStat::name)
                .toList();
    }
}
