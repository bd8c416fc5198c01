package io.ullage.agent.guard.disk;

import static io.ullage.core.quantity.IoBytes.NONE;
import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.quantity.IoBytes;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class OwnIoTest {
    private static final int PAGE = 4096;

    private IoBytes cgroup = pages(9000, 9000);
    private IoBytes agent = pages(1000, 1000);

    /** A volume, the disk beneath it, and one that was used more, long ago. */
    private final OwnIo own =
            new OwnIo(() -> Map.of("253:0", cgroup, "8:0", cgroup, "8:16", pages(99_000, 99_000)), () -> agent);

    private static IoBytes pages(long read, long written) {
        return new IoBytes(read * PAGE, written * PAGE);
    }

    private boolean explains(IoBytes ofCgroup, IoBytes ofAgent) {
        cgroup = new IoBytes(cgroup.read() + ofCgroup.read(), cgroup.written() + ofCgroup.written());
        agent = new IoBytes(agent.read() + ofAgent.read(), agent.written() + ofAgent.written());
        return own.explainsAll();
    }

    @Test
    void explainsASyncThatWasUnderWayAtTheStart() {
        assertThat(explains(pages(0, 8), NONE)).isTrue();
    }

    @Test
    void explainsASyncThatEndsInALaterTickAndNoWriteOfAnotherProcess() {
        assertThat(explains(pages(0, 100), NONE)).isFalse();
        assertThat(explains(pages(0, 1), NONE)).isFalse();
        assertThat(explains(pages(0, 1), pages(0, 1))).isTrue();
        assertThat(explains(pages(0, 8), NONE)).isTrue();
    }

    @Test
    void explainsTheAgentsReadsAndNoOthers() {
        assertThat(explains(pages(500, 0), pages(501, 0))).isTrue();
        assertThat(explains(pages(1, 0), NONE)).isTrue();
        assertThat(explains(pages(1, 1), pages(0, 1))).isFalse();
    }

    @Test
    void hidesLittleOfAServiceHoweverMuchTheAgentDidBefore() {
        explains(NONE, pages(10_000, 10_000));
        assertThat(IntStream.range(0, 100).filter(tick -> explains(pages(1, 0), NONE)))
                .hasSize(64);
        assertThat(IntStream.range(0, 100).filter(tick -> explains(pages(0, 1), NONE)))
                .hasSize(64);
    }
}
