package io.ullage.agent.guard;

import io.ullage.core.lending.CpuLending;
import io.ullage.core.lending.CpuLimits;
import io.ullage.core.lending.MemoryLoan;

/** What batch may have, as of the guard's tick at {@code atNs}. */
public record Loans(long atNs, CpuLending.Loan cpu, CpuLimits cpuLimits, MemoryLoan memory) {}
