package io.ullage.agent.guard.disk;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class OwnWritesTest {
    private static final int PAGE = 4096;

    private long agentWritten = 1000 * PAGE;
    private long cgroupRead = 1000 * PAGE;
    private final OwnWrites own = new OwnWrites(() -> agentWritten, () -> cgroupRead);

    @Test
    void explainASyncThatEndsInALaterTick() {
        agentWritten += PAGE;
        assertThat(own.explain(PAGE)).isTrue();
        assertThat(own.explain(8 * PAGE)).isTrue();
    }

    @Test
    void explainNoReadAndNoWriteOfAnotherProcess() {
        assertThat(own.explain(PAGE)).isFalse();
        agentWritten += PAGE;
        cgroupRead += PAGE;
        assertThat(own.explain(2 * PAGE)).isFalse();
    }

    @Test
    void hideLittleOfAServiceHoweverMuchTheAgentWroteBefore() {
        agentWritten += 10_000 * PAGE;
        own.explain(0);
        assertThat(IntStream.range(0, 100).filter(tick -> own.explain(PAGE))).hasSize(64);
    }
}
