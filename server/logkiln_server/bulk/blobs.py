"""The store's blobs, as workers reach them."""

from collections.abc import Sequence
from contextlib import suppress

from logkiln_core.errors import KilnError
from logkiln_server.bulk.cluster import Cluster
from logkiln_server.store.arrival import Written
from logkiln_server.store.blobs import Blobs, FolderBlobs
from logkiln_server.store.writing import discard


def for_workers(blobs: Blobs) -> Blobs:
    return FolderBlobs(blobs.folder.absolute()) if isinstance(blobs, FolderBlobs) else blobs


def have_arrived(cluster: Cluster, blobs: Blobs, written: Sequence[Written]) -> bool:
    """A worker may have another folder or bucket under the same name, and then nothing that it wrote is stored."""
    with suppress(KilnError, OSError):
        if all(len(blobs.get(segment.blob)) == segment.size for segment in written):
            return True
    cluster.warn("the server cannot read what a worker wrote; do they share their storage?")
    discard(blobs, written)
    return False
