/** A real control plane on loopback, and stand-ins for the nodes and the runtime around it. */
@NullMarked
package io.ullage.harness.cluster;

import org.jspecify.annotations.NullMarked;
