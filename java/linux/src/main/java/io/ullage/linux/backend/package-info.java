/** The three ways to confine batch, behind one interface, and the choice between them. */
@NullMarked
package io.ullage.linux.backend;

import org.jspecify.annotations.NullMarked;
