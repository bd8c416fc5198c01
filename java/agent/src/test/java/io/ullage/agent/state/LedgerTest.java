package io.ullage.agent.state;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ullage.core.journal.JournalEntry;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LedgerTest {
    @Test
    void oneFileThatCanBeWrittenDoesNotHideAnotherThatCannot(@TempDir Path directory) throws IOException {
        Ledger ledger = new Ledger(new StateDirectory(directory), () -> 0);
        Path problem = Files.createDirectory(directory.resolve("allocations.log.new"));
        assertThatThrownBy(ledger::rewrite).hasMessageContaining("cannot write");

        ledger.record(new JournalEntry.FileWritten("/sys/knob", "1"));
        assertThat(ledger.isWritable()).isFalse();

        Files.delete(problem);
        ledger.rewrite();
        assertThat(ledger.isWritable()).isTrue();
    }
}
