package io.ullage.agent.sampling;

import io.ullage.agent.conductor.Snapshot;
import io.ullage.agent.guard.Loans;
import java.util.Map;
import java.util.function.IntToLongFunction;

/**
 * One sweep with its rates. The rows and functions may be read only while it is being published.
 *
 * @param rows of the machine, the levels and the snapshot's workloads, by name
 */
public record SweepRates(
        Snapshot snapshot,
        long atNs,
        Map<String, MutableUsageRow> rows,
        Loans loans,
        IntToLongFunction busyMillicoresOfCpu,
        IntToLongFunction niceMillicoresOfCpu) {}
