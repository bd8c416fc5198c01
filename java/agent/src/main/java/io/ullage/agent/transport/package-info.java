/** gRPC over Unix sockets: servers, their limits, and the version that each side reports. */
@NullMarked
package io.ullage.agent.transport;

import org.jspecify.annotations.NullMarked;
