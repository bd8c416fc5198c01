package io.ullage.core.advisor;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;

/** Advice as numbers of CPUs. The owners of one block get the same CPUs, and different blocks are disjoint. */
final class Blocks {
    record Block(int node, int size, List<String> owners) {
        private Block part(int cpus, String... more) {
            return new Block(
                    node, cpus, Stream.concat(owners.stream(), Stream.of(more)).toList());
        }
    }

    private final List<Block> blocks = new ArrayList<>();

    /** Returns the new block's id. */
    int add(String owner, int node, int size) {
        blocks.add(new Block(node, size, List.of(owner)));
        return blocks.size() - 1;
    }

    /** Gives an owner {@code size} CPUs, of which as many as can be are those of a block. The larger side is split. */
    void join(String owner, int node, int size, int id) {
        Block held = blocks.get(id);
        if (held.node() != node) {
            add(owner, node, size);
        } else if (size < held.size()) {
            blocks.set(id, held.part(held.size() - size));
            blocks.add(held.part(size, owner));
        } else {
            blocks.set(id, held.part(held.size(), owner));
            if (size > held.size()) {
                add(owner, node, size - held.size());
            }
        }
    }

    List<Block> all() {
        return Collections.unmodifiableList(blocks);
    }
}
