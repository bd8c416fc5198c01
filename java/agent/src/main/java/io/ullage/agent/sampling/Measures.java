package io.ullage.agent.sampling;

import io.ullage.agent.conductor.Snapshot;
import io.ullage.agent.guard.Loans;
import io.ullage.linux.sampling.Meter;
import java.util.List;
import java.util.Map;
import java.util.function.IntToLongFunction;

/**
 * One sweep with its rates. The meters and functions may be read only while it is being published.
 *
 * @param usages of the machine, the levels and the snapshot's workloads
 */
public record Measures(
        Snapshot snapshot,
        long atNs,
        List<Usage> usages,
        Map<String, Meter> meters,
        Loans loans,
        IntToLongFunction busyMillisOfCpu,
        IntToLongFunction niceMillisOfCpu) {}
