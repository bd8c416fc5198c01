package io.ullage.cli.demo;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.cli.demo.load.SortJob;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class BacklogTest {
    @Test
    void aJobCountsOnceAndOnlyWithTheRightOutput(@TempDir Path notes) throws IOException {
        var backlog = new Backlog(List.of(new Backlog.Job(0, 2, 3), new Backlog.Job(1, 2, 3)));
        SortJob.main(new String[] {notes.toString(), "0", "2", "3"});
        String checksum = Backlog.readAttempts(notes).get(0).note().split(" ", -1)[1];

        assertThat(backlog.judge(List.of(
                        new Backlog.Attempt(0, "1000 " + checksum, false),
                        new Backlog.Attempt(0, "2000 " + checksum, false),
                        new Backlog.Attempt(1, "4000 7", false),
                        new Backlog.Attempt(1, "", false),
                        new Backlog.Attempt(1, "8000", true))))
                .isEqualTo(new Backlog.Outcome(1, 1, 3, 6, 8));
    }
}
