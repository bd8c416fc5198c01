/** What this machine lets Ullage do. */
@NullMarked
package io.ullage.cli.doctor;

import org.jspecify.annotations.NullMarked;
