/** The agent's settings and their defaults. */
@NullMarked
package io.ullage.core.settings;

import org.jspecify.annotations.NullMarked;
