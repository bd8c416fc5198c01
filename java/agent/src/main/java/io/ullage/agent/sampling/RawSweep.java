package io.ullage.agent.sampling;

import io.ullage.linux.sampling.Meter;
import java.util.Map;

/** One sweep's rows by name. The meters may be read only while the sweep is being published. */
public record RawSweep(long sequence, long endedNs, Map<String, Meter> rows) {}
