package io.ullage.linux.cgroup;

import java.nio.file.Path;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A cap on the CPU time of a tree of jobs. Null stands for none.
 *
 * @param leastMillicores what any one job must be able to get all the same, as a victim must to exit
 * @param restingMillicores what it is to be while no agent runs
 * @param isOwnPod whether a child of the tree is a pod of Ullage's, and not another manager's cgroup
 */
public record TreeQuota(
        @Nullable Long millicores,
        long leastMillicores,
        @Nullable Long restingMillicores,
        Predicate<Path> isOwnPod) {}
