/** The gRPC services. Handlers only translate. */
@NullMarked
package io.ullage.agent.rpc;

import org.jspecify.annotations.NullMarked;
