/** The demo: one service and the same batch work under five arrangements. */
@NullMarked
package io.ullage.cli.demo;

import org.jspecify.annotations.NullMarked;
