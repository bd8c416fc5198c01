package io.ullage.agent.lifecycle;

import io.ullage.core.lending.MemoryLoan;
import io.ullage.core.lending.Victims;
import io.ullage.core.memory.MemoryAccount;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.Ranks;
import io.ullage.linux.backend.Backend;
import io.ullage.linux.sampling.Meter;
import io.ullage.linux.sampling.Sampler;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/** Chooses the job that is to relieve a shortage of memory. */
final class Shortages {
    record Choice(Allocation victim, String reason) {}

    private Shortages() {}

    /** Reads each job afresh, since the choice must rest on what they hold now. */
    static Optional<Choice> choose(MemoryLoan loan, List<Placed> jobs, Backend backend) {
        List<Victims.Candidate> candidates = measure(jobs, backend);
        return Victims.choose(candidates, loan.shortageBytes())
                .map(victim -> new Choice(
                        jobs.stream()
                                .map(Placed::allocation)
                                .filter(job -> job.uid().equals(victim.pod().uid()))
                                .findFirst()
                                .orElseThrow(),
                        Ranks.after(
                                "to free %s: batch holds %s and may hold %s, as protected work needs %s"
                                        .formatted(
                                                Amounts.bytes(victim.pinnedBytes()),
                                                Amounts.bytes(loan.borrowedBytes()),
                                                Amounts.bytes(loan.bytes()),
                                                Amounts.bytes(loan.neededBytes())),
                                Victims.describe(candidates))));
    }

    /** A job with no process left may still be charged for shared memory, which killing it again would not free. */
    private static List<Victims.Candidate> measure(List<Placed> jobs, Backend backend) {
        try (var sampler = new Sampler(0)) {
            Map<Pod, Meter> meters = new LinkedHashMap<>();
            for (Placed job : jobs.stream()
                    .filter(each -> backend.isRunning(each.allocation()))
                    .toList()) {
                var meter = new Meter(sampler);
                meter.watch(job.sources());
                meters.put(job.allocation().pod(), meter);
            }
            sampler.sweep(true);
            return meters.entrySet().stream()
                    .map(entry -> new Victims.Candidate(
                            entry.getKey(),
                            Objects.requireNonNullElse(entry.getValue().memory(), MemoryAccount.NONE)
                                    .held()))
                    .toList();
        }
    }
}
