"""What the byte loops of the codec, the templates and the queries are built from."""
