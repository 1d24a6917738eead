"""The `connection` to a `server`, and the methods that only a server has."""
