/** The API server, for the agent and the scheduler alike. */
@NullMarked
package io.ullage.kubeclient;

import org.jspecify.annotations.NullMarked;
