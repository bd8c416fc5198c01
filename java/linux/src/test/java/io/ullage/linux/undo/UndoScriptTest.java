package io.ullage.linux.undo;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.workload.ProcessId;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Polling;
import io.ullage.linux.process.ProcessStat;
import io.ullage.linux.process.Signal;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class UndoScriptTest {
    @TempDir
    Path directory;

    @Test
    void theLatestStepsRunAtTheEndAndTheRestAtTheNextStart() throws IOException {
        Path odd = Files.writeString(directory.resolve("it's $(a) \"file\" \\x2d"), "");
        Path dropped = Files.writeString(directory.resolve("dropped"), "");
        try (UndoScript undo = UndoScript.open(directory)) {
            undo.set(UndoScript.When.DEATH, "a", List.of(UndoScript.Step.write(dropped, 1)));
            undo.set(UndoScript.When.DEATH, "a", List.of(UndoScript.Step.write(directory.resolve("gone"), 1)));
            undo.set(UndoScript.When.DEATH, "b", List.of(UndoScript.Step.write(odd, "max 100")));
            undo.set(UndoScript.When.NEXT_START, "b", List.of(UndoScript.Step.write(odd, -1)));
            assertThat(odd).isEmptyFile();
        }
        assertThat(odd).hasContent("max 100");

        UndoScript.runLeftovers(directory);

        assertThat(odd).hasContent("-1");
        assertThat(dropped).isEmptyFile();
        assertThat(KernelFiles.list(directory)).hasSize(2);
    }

    @ParameterizedTest
    @CsvSource({"0, false", "1, true"})
    void aLaterProcessWithTheSamePidIsLeftAlone(long ticksApart, boolean staysStopped) throws IOException {
        Process job = new ProcessBuilder("sleep", "60").start();
        try {
            ProcessId id = ProcessStat.of((int) job.pid()).orElseThrow().id();
            Signal.STOP.send(id);
            Polling.until(
                    Duration.ofSeconds(30),
                    () -> ProcessStat.of(id.pid()).orElseThrow().isStopped());
            try (UndoScript undo = UndoScript.open(directory)) {
                undo.set(
                        UndoScript.When.DEATH,
                        "a",
                        List.of(UndoScript.Step.resume(new ProcessId(id.pid(), id.startTicks() - ticksApart))));
            }

            assertThat(ProcessStat.of(id.pid()).orElseThrow().isStopped()).isEqualTo(staysStopped);
        } finally {
            job.destroyForcibly();
        }
    }
}
