package io.ullage.core.nodesample;

/**
 * Workloads that get their CPUs together.
 *
 * @param node {@link #ANY_NODE}, or the NUMA node that it is bound to
 * @param fixedCpus the size of an isolated pod's pool; 0 for a share pool
 */
public record Region(String name, int node, int fixedCpus) {
    public static final int ANY_NODE = -1;

    public static Region share(String pool, int node) {
        return new Region(node == ANY_NODE ? pool : pool + "-NUMA" + node, node, 0);
    }

    public boolean isIsolated() {
        return fixedCpus > 0;
    }
}
