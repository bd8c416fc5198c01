package io.ullage.linux.process;

import io.ullage.core.topology.IdSet;
import java.util.function.IntPredicate;
import java.util.function.Predicate;

/**
 * Tells the values that Ullage has given a process from those that it has chosen for itself.
 *
 * @param demoted whether it was given batch's nice value and I/O class
 * @param idleClass whether it was given {@code SCHED_IDLE}
 */
public record Imposed(boolean demoted, boolean idleClass, IntPredicate oomScoreAdj, Predicate<IdSet> affinity) {}
