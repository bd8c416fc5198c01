/** Publishes the node's resources, taints and topology, and registers the kubelet's plugins. */
@NullMarked
package io.ullage.kubernetes.node;

import org.jspecify.annotations.NullMarked;
