/** The API server, for the agent and the scheduler alike. */
@NullMarked
package io.ullage.cluster;

import org.jspecify.annotations.NullMarked;
