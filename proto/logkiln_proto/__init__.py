"""The .proto files that define the API and the archive index, with their generated stubs."""
