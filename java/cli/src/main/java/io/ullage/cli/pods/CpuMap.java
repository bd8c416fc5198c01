package io.ullage.cli.pods;

import io.ullage.api.v1.ContainerStatus;
import io.ullage.api.v1.PodList;
import io.ullage.api.v1.PodStatus;
import io.ullage.core.topology.IdSet;
import io.ullage.core.topology.Topology;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Draws who holds which CPU. A column is a core, and a row is one of its threads.
 *
 * <pre>
 * socket 0, node 0   0 r   1 A   2 A   3 .
 *                    4 r   5 A   6 A   7 .
 * </pre>
 */
public final class CpuMap {
    private static final int CORES_PER_ROW = 12;
    private static final String MARKS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";

    private final Topology topology;
    private final Map<Integer, Character> marks = new HashMap<>();
    private final StringBuilder legend = new StringBuilder();

    private CpuMap(Topology topology) {
        this.topology = topology;
    }

    /** @param pods null if it is not known who is there */
    public static String draw(Topology topology, @Nullable PodList pods) {
        var map = new CpuMap(topology);
        if (pods != null) {
            map.mark('.', "shared", IdSet.parse(pods.getSharedCpus()).minus(IdSet.parse(pods.getReservedCpus())));
            map.mark('r', "reserved", IdSet.parse(pods.getReservedCpus()));
            int owners = 0;
            for (PodStatus pod : pods.getPodsList()) {
                IdSet own = IdSet.unionOf(pod.getContainersList().stream()
                        .filter(ContainerStatus::getExclusive)
                        .map(container -> IdSet.parse(container.getCpus())));
                if (!own.isEmpty()) {
                    map.mark(MARKS.charAt(owners++ % MARKS.length()), PodView.fullName(pod), own);
                }
            }
        }
        return "\n" + map.grid() + (map.legend.isEmpty() ? "" : "\n" + map.legend);
    }

    private void mark(char mark, String holder, IdSet cpus) {
        if (!cpus.isEmpty()) {
            cpus.stream().forEach(cpu -> marks.put(cpu, mark));
            legend.append("%c  %s: %s\n".formatted(mark, holder, cpus));
        }
    }

    private String grid() {
        Map<String, IdSet> places = new LinkedHashMap<>();
        for (int socket = 0; socket < topology.sockets().size(); socket++) {
            IdSet cpus = topology.sockets().get(socket);
            for (Topology.NumaNode node : topology.numaNodes()) {
                places.put("socket " + socket + ", node " + node.id(), cpus.intersect(node.cpus()));
            }
            places.put("socket " + socket, cpus.intersect(topology.cpusWithoutNumaNode()));
        }
        places.values().removeIf(IdSet::isEmpty);
        String line =
                "%-" + places.keySet().stream().mapToInt(String::length).max().orElse(1) + "s %s";
        var text = new StringBuilder();
        places.forEach((label, cpus) -> {
            List<String> rows = rows(topology.cores().stream()
                    .filter(cpus::intersects)
                    .map(IdSet::toArray)
                    .toList());
            for (int i = 0; i < rows.size(); i++) {
                text.append(line.formatted(i == 0 ? label : "", rows.get(i)).stripTrailing())
                        .append('\n');
            }
        });
        return text.toString();
    }

    private List<String> rows(List<int[]> cores) {
        String cell = " %" + Integer.toString(topology.onlineCpus().bound() - 1).length() + "s %c ";
        List<String> rows = new ArrayList<>();
        for (int first = 0; first < cores.size(); first += CORES_PER_ROW) {
            List<int[]> some = cores.subList(first, Math.min(cores.size(), first + CORES_PER_ROW));
            IntStream.range(0, some.stream().mapToInt(core -> core.length).max().orElseThrow())
                    .mapToObj(thread -> some.stream()
                            .map(core -> thread < core.length
                                    ? cell.formatted(core[thread], marks.getOrDefault(core[thread], ' '))
                                    : cell.formatted("", ' '))
                            .collect(Collectors.joining()))
                    .forEach(rows::add);
        }
        return rows;
    }
}
