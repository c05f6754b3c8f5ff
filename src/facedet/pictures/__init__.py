"""Picture files and arrays: decoding, ranges, orientation and encoding."""
