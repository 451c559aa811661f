"""Unpack a tar file, with the checks that Python 3.11.2 has no `filter` for."""

import tarfile


def unpack_archive(file, folder):
    """Unpack an archive, which must hold no link and write nothing outside the folder."""
    with tarfile.open(file) as archive:
        for member in archive:
            assert member.isfile() or member.isdir(), member.name
            assert (folder / member.name).resolve().is_relative_to(folder.resolve()), member.name
        archive.extractall(folder)
