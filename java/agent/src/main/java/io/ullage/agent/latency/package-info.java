/** Measures a service's latency, at the address that its objective gives. */
@NullMarked
package io.ullage.agent.latency;

import org.jspecify.annotations.NullMarked;
