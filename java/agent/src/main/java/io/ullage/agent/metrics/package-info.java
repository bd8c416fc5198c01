/** Prometheus metrics and health checks. */
@NullMarked
package io.ullage.agent.metrics;

import org.jspecify.annotations.NullMarked;
