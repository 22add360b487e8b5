"""The HTTP transport under the client: the address guard and sockets with a deadline."""
