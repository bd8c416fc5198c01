/** The commands' connection to the agent. */
@NullMarked
package io.ullage.cli.client;

import org.jspecify.annotations.NullMarked;
