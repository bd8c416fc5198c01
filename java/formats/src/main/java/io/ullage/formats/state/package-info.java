/** The files in the state directory. Every later release must open them, so each member is spelled out here. */
@NullMarked
package io.ullage.formats.state;

import org.jspecify.annotations.NullMarked;
