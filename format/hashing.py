"""The one cryptographic hash that the format uses."""

try:
    # hashlib re-exports this, but loads OpenSSL first, which costs every command 4 ms and 4 MiB.
    from _blake2 import blake2b
except ImportError:
    from hashlib import blake2b


def digest(data: bytes, size_bytes: int) -> bytes:
    """BLAKE2b with the given digest size."""
    return blake2b(data, digest_size=size_bytes).digest()


def hex_digest(*parts: str, size_bytes: int = 16) -> str:
    """The digest, in hex, of the parts as UTF-8 joined by NUL."""
    return digest("\0".join(parts).encode(), size_bytes).hex()
